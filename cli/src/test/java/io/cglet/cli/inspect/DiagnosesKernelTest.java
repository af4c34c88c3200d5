package io.cglet.cli.inspect;

import static io.cglet.cli.kernel.TestPod.BUSY;
import static io.cglet.cli.kernel.TestPod.FILL;
import static io.cglet.cli.kernel.TestPod.IDLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.Views;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.SharedAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each workload is built to have one fault, and must get that diagnosis and no other. */
@Tag("inspect")
class DiagnosesKernelTest extends SharedAgentTest {
    private Views views;

    @BeforeAll
    void start() throws Exception {
        agent = new TestAgent("");
        views = Views.of(agent.stateDir());
        agent.start();
    }

    private static TestPod pod(String name, String script) {
        return TestPod.onHost(name).running(script);
    }

    /** Waits until the workload has settled into its fault, and gives the diagnoses as JSON text. */
    private String diagnosed(String name, String... codes) {
        StringBuilder diagnoses = new StringBuilder();
        Await.until(() -> {
            JsonNode explanation = views.json("explain", name);
            assertThat(Views.codes(explanation))
                    .as(() -> explanation.path("diagnoses") + "\n" + views.text("tree"))
                    .containsExactly(codes);
            diagnoses.append(explanation.path("diagnoses"));
        });
        return diagnoses.toString();
    }

    /** A pipe that nobody reads keeps dd and its buffer. */
    private static String holding(int mebibytes) {
        return "dd if=/dev/zero bs=" + mebibytes + "M count=1 | sleep 9999";
    }

    @Test
    void aHealthyPodGetsNoneAndItsValuesAreTraced() throws Exception {
        Cgroup app = agent.run(pod("healthy", "while sleep 1; do echo ok; done")
                .request("cpu", "250m")
                .limit("cpu", "1500m")
                .limit("memory", "64Mi")
                .annotation("cglet/pids", "32"));
        diagnosed("default/healthy");

        JsonNode explanation = views.json("explain", "--pid", Long.toString(agent.pid("healthy", "app")));
        assertThat(Views.codes(explanation)).isEmpty();
        JsonNode memory = Views.setting(explanation, "default/healthy/app", "memory limit");
        assertThat(memory.path("field").asText()).isEqualTo("resources.limits.memory: 64Mi");
        assertThat(memory.path("written").asText()).isEqualTo(app.read(Cgroup.memoryLimitFile()));
        JsonNode pids = Views.setting(explanation, "default/healthy/app", "pids limit");
        assertThat(pids.path("effective").asText()).startsWith("32, bound by default/healthy");
        assertThat(pids.path("boundBy").asText()).isEqualTo(app.parent().path().toString());

        JsonNode row = Views.element(views.json("top").path("items"), "name", "default/healthy");
        assertThat(row.at("/cpu/request").asLong()).isEqualTo(250);
        assertThat(row.at("/cpu/limit").asLong()).isEqualTo(1500);
        assertThat(row.at("/memory/workingSet").asLong()).isBetween(1L, 64L << 20);
        assertThat(row.has("pressure")).isEqualTo(Files.exists(app.file("cpu.pressure")));
        // Another state folder's agent is found through its shims or sandboxes.
        assertThat(Views.of(agent.folder().resolve("elsewhere")).text("tree")).contains("default/healthy");
    }

    @Test
    void burstsAreToldFromALimitThatIsSimplyTooLow() throws Exception {
        agent.write(pod("hog", BUSY).limit("cpu", "200m"));
        agent.run(pod("bursty", """
                exec bash -c 'while sleep 1; do
                  end=$((${EPOCHREALTIME/./} + 400000)); while ((${EPOCHREALTIME/./} < end)); do :; done
                done'""").limit("cpu", "200m"));

        assertThat(diagnosed("bursty", "ThrottledInBursts")).contains("of a limit of 200m", "cglet/cpu-burst");
        assertThat(diagnosed("hog", "CpuLimitReached")).contains("resources.limits.cpu of default/hog/app");
    }

    @Test
    void aHeavierNeighbourIsNamed() throws Exception {
        agent.run(pod("meek", BUSY).request("cpu", "50m"));
        // The guest's scheduler would leave the second CPU idle.
        agent.run(pod("bully", "for cpu in 0 0 1 1; do taskset -c $cpu sh -c '" + BUSY + "' & done; wait")
                .request("cpu", "1"));

        assertThat(diagnosed("meek", "Outweighed")).contains("outweighed by default/bully", "resources.requests.cpu");
        diagnosed("bully", "CpuContended");
    }

    @Test
    void memoryIsHeapTmpfsKernelOrCache() throws Exception {
        Path shared = Path.of("/dev/shm/cglet-diagnosis");
        String cached = agent.folder() + "/cached";
        agent.write(pod("heap", holding(25)).limit("memory", "32Mi"));
        agent.write(pod("tmpfs", "fallocate -l 25M " + shared + "; " + IDLE).limit("memory", "32Mi"));
        agent.write(pod("cache", "truncate -s 48M " + cached + "; cat " + cached + " >/dev/null; " + IDLE)
                .limit("memory", "32Mi"));
        agent.write(pod("pipes", """
                exec python3 -Sc 'import os, time
                for _ in range(350):
                    read, write = os.pipe(); os.write(write, bytes(65536)); os.close(write)
                time.sleep(9999)'""").limit("memory", "32Mi"));
        try {
            diagnosed("heap", "MemoryIsHeap");
            diagnosed("tmpfs", "MemoryIsTmpfs");
            assertThat(diagnosed("cache", "MemoryIsCache")).contains("None needed");
            diagnosed("pipes", "MemoryIsKernel");
        } finally {
            Files.deleteIfExists(shared);
        }
    }

    @Test
    void aPodCloseToAnOomKillIsKilledByALittleMore() throws Exception {
        Path more = agent.folder().resolve("more");
        agent.run(pod("tight", holding(59) + " & until [ -e " + more + " ]; do sleep 1; done; " + holding(6))
                .limit("memory", "64Mi")
                .annotation("cglet/oom-kill", "container")
                .neverRestarted());
        assertThat(diagnosed("tight", "NearOomKill", "MemoryIsHeap")).contains("of 64Mi cannot be reclaimed");

        Files.createFile(more);
        assertThat(diagnosed("tight", "Failed", "OomKilled")).contains("its memory limit is 64Mi");
    }

    @Test
    void aKilledWorkerIsNamed() throws Exception {
        agent.run(pod("workers", FILL + "; " + IDLE).limit("memory", "16Mi").annotation("cglet/oom-kill", "process"));
        agent.awaitEvents("workers", "OOMKilled");

        Await.until(() -> assertThat(diagnosed("workers", "OomKilled")).contains("has lost 1 process", "dd"));
    }

    @Test
    void aFileThatDoesNotFitThrashes() throws Exception {
        String file = agent.folder() + "/large";
        agent.run(pod("reader", "truncate -s 24M " + file + "; while cat " + file + " >/dev/null; do :; done")
                .limit("memory", "16Mi"));

        assertThat(diagnosed("reader", "Thrashing")).contains("pages came back");
    }

    @Test
    void aPodThatCannotForkIsOutOfPids() throws Exception {
        // The limit leaves room for runc's own threads.
        agent.run(pod("forker", "sh -c 'for i in $(seq 16); do sleep 9999 & done'; sleep 9999 & exec sleep 9999")
                .annotation("cglet/pids", "16"));

        assertThat(diagnosed("forker", "OutOfPids")).contains("of a limit of 16", "cglet/pids");
    }

    @Test
    void aWriterIsHeldByItsIoLimit() throws Exception {
        agent.run(pod("writer", "exec dd if=/dev/zero of=/dev/vdb bs=16k oflag=direct")
                .annotation("cglet/io", "/dev/vdb wbps=128Ki"));

        assertThat(diagnosed("writer", "HeldByIoLimit")).contains("on /dev/vdb", "of a limit of 128Ki/s");
    }

    @Test
    void aSlowDiskIsToldFromALimit() throws Exception {
        assumeTrue(Guest.isV2(), "v1 has no pressure figures");
        Guest.sh("modprobe null_blk irqmode=2 completion_nsec=200000000; udevadm settle");
        try {
            agent.run(pod("slow", "exec dd if=/dev/nullb0 of=/dev/null bs=4k iflag=direct"));
            assertThat(diagnosed("slow", "WaitingForIo")).contains("reaches no limit");
        } finally {
            agent.removeAll();
            Guest.sh("modprobe -r null_blk");
        }
    }

    @Test
    void aPodInBackOffSaysUntilWhenAndIsRememberedOnceDeleted() throws Exception {
        agent.write(pod("crasher", "exit 3").annotation("cglet/backoff", "initial=20m max=20m"));
        JsonNode status = TestAgent.status(agent.awaitPod(
                "crasher",
                it -> TestAgent.status(it).at("/state/waiting/reason").asText().equals("CrashLoopBackOff")
                        && TestAgent.status(it).path("restartCount").asInt() == 1));
        Instant ended =
                Instant.parse(status.at("/lastState/terminated/finishedAt").asText());

        assertThat(diagnosed("crasher", "BackOff"))
                .contains("until " + ended.plus(Duration.ofMinutes(20)), "exit code 3");
        agent.remove("crasher");
        assertThat(diagnosed("crasher", "Deleted")).contains("exit code 3");
    }

    @Test
    void aValueChangedByHandDiffersFromTheSpec() throws Exception {
        Cgroup app = agent.run(pod("edited", IDLE).limit("memory", "64Mi"));
        views.text("pause", "edited", "--for", "10m");
        app.write(Cgroup.memoryLimitFile(), "48M");

        assertThat(diagnosed("edited", "DiffersFromSpec")).contains("50331648", "67108864");
    }

    @Test
    void aUnitIsHeldByItsSlice() throws Exception {
        Guest.sh("""
                systemd-run -q --collect --unit spinner --slice capped.slice -p CPUWeight=100 sh -c "$1"
                systemctl set-property --runtime capped.slice CPUQuota=20%""", BUSY);
        try {
            assertThat(diagnosed("spinner", "CpuLimitReached"))
                    .contains("systemctl set-property capped.slice CPUQuota=");
            assertThat(Views.setting(views.json("explain", "spinner.service"), "spinner.service", "cpu limit")
                            .path("effective")
                            .asText())
                    .startsWith("200m, bound by capped.slice");
        } finally {
            Guest.sh("systemctl stop capped.slice; systemctl revert capped.slice");
        }
    }

    @Test
    void aUnitAboveMemoryHighIsSlowed() throws Exception {
        assumeTrue(Guest.isV2(), "v1 has no memory.high");
        Guest.sh(
                "systemd-run -q --collect --unit swollen -p MemoryHigh=16M -p KillSignal=KILL sh -c \"$1\"",
                holding(64));
        try {
            assertThat(diagnosed("swollen", "HeldByMemoryHigh")).contains("MemoryHigh=");
        } finally {
            Guest.sh("systemctl stop swollen");
        }
    }

    @Test
    void aPodmanContainerGoesByItsNameOrIdAndCanBeFrozen() throws Exception {
        Guest.sh("""
                podman run -q -d --name shop --network none --memory 48m oci-archive:/opt/images/busybox.tar sleep 9999""");
        try {
            JsonNode row = Views.element(views.json("top").path("items"), "name", "shop");
            assertThat(row.path("manager").asText()).isEqualTo("podman");
            assertThat(row.at("/memory/limit").asLong()).isEqualTo(48L << 20);
            diagnosed("shop");

            Guest.sh("podman pause shop");
            assertThat(diagnosed(row.path("containerId").asText().substring(0, 12), "Frozen"))
                    .contains("\"shop\"");
        } finally {
            Guest.sh("podman rm -f -t 0 shop");
        }
    }
}
