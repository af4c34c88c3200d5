package io.cglet.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.Views;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kernels before and since 6.11 count refused forks in different cgroups, and must give the same diagnoses. */
@RealKernel
@Tag("inspect")
class PidsBlameKernelTest {
    /** Starts threads until one is refused, and lets them all end. */
    private static final String SPIKE = """
            import _thread, os, sys, time
            gate = _thread.allocate_lock()
            gate.acquire()
            try:
                while True: _thread.start_new_thread(lambda: (gate.acquire(), gate.release()), ())
            except RuntimeError:
                gate.release()
            while len(os.listdir("/proc/self/task")) > 1: time.sleep(0.1)
            open(sys.argv[1], "w")
            time.sleep(9999)
            """;

    @TempDir
    Path folder;

    @AfterEach
    void stopAll() throws Exception {
        Guest.sh("systemctl stop shop.slice; systemctl revert shop.slice");
    }

    private void spike(String unit, int tasksMax) throws Exception {
        Path done = folder.resolve(unit);
        Guest.sh(
                "systemd-run -q --slice shop --unit $1 -p TasksMax=$2 python3 -S -c \"$3\" \"$4\"",
                unit,
                tasksMax,
                SPIKE,
                done);
        Await.condition("a refused thread", () -> Files.exists(done));
    }

    /** The subject of each OutOfPids. */
    private String blamed(String unit) throws Exception {
        JsonNode diagnoses = Views.of(folder).json("explain", unit + ".service").path("diagnoses");
        return String.join(
                " ",
                diagnoses
                        .valueStream()
                        .filter(it -> it.path("code").asText().equals("OutOfPids"))
                        .map(it -> it.path("subject").asText())
                        .toList());
    }

    @Test
    void aLimitIsReportedForTheUnitThatMetItAndByItsOwnersName() throws Exception {
        Guest.sh("""
                systemd-run -q --slice shop --unit calm -p TasksMax=infinity sleep 9999
                systemctl set-property --runtime shop.slice TasksMax=30
                """);

        spike("narrow", 10);
        assertThat(blamed("narrow")).isEqualTo("narrow.service");
        assertThat(blamed("calm")).isEmpty();

        spike("wide", 100);
        assertThat(blamed("wide")).isEqualTo("shop.slice");
        assertThat(blamed("calm")).isEmpty();

        Guest.sh("systemctl stop wide; systemd-run -q --slice shop --unit wide -p TasksMax=100 sleep 9999");
        assertThat(blamed("wide")).isEmpty();
    }
}
