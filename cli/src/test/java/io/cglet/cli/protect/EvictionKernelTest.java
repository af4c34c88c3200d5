package io.cglet.cli.protect;

import static io.cglet.cli.kernel.TestPod.onHost;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.StateDir;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cli.Views;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pods that would take the machine down, beside one that must live through it all. */
@RealKernel
@Tag("protect")
class EvictionKernelTest {
    /** Keeps to its rate by the clock, and logs the time and the kernel's MemAvailable after each step of 2 MiB. */
    private static final String GROW = """
            exec python3 -S -u -c 'import mmap, time
            held, start = [], time.time()
            while True:
                held.append(mmap.mmap(-1, 2 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
                print(int(time.time() * 1000), int(open("/proc/meminfo").read().split()[7]) >> 10)
                time.sleep(max(0, start + len(held) / 50 - time.time()))'
            """;

    private static final int SPARE_TASKS = 300;

    private static TestAgent agent;
    private static long bystander;

    @BeforeAll
    static void start() throws Exception {
        long tasks = Long.parseLong(Guest.sh("cut -d/ -f2 /proc/loadavg | cut -d' ' -f1"));
        agent = new TestAgent("""
                evictionHard: {memory.available: 100Mi, nodefs.available: 20%%, nodefs.inodesFree: 20%%, pid.available: '%d'}
                evictionPressureTransitionPeriod: 1s
                """.formatted(Machine.detect().pidLimit() - tasks - SPARE_TASKS));
        Guest.sh("mkfs.ext4 -qF -N 2000 /dev/vdb 64M; mount -t ext4 /dev/vdb \"$1\"", agent.stateDir());
        agent.start();
        agent.run(onHost("bystander").running(TestPod.IDLE).limit("cpu", "100m").limit("memory", "32Mi"));
        bystander = agent.pid("bystander", "app");
    }

    @AfterEach
    void theBystanderLives() throws Exception {
        Guest.sh("rm -rf \"$1/junk\"", agent.stateDir());
        Await.value("the pressure to end", EvictionKernelTest::conditions, List.of("Ready")::equals);
        assertThat(agent.events("bystander", "Evicted")).isEmpty();
        assertThat(agent.pid("bystander", "app")).isEqualTo(bystander);
    }

    @AfterAll
    static void stop() throws Exception {
        agent.stop();
    }

    private static List<String> conditions() throws IOException {
        return agent.node()
                .at("/status/conditions")
                .valueStream()
                .filter(it -> it.path("status").asText().equals("True"))
                .map(it -> it.path("type").asText())
                .toList();
    }

    private static String evict(TestPod pod) throws Exception {
        String message = awaitEviction(pod);
        agent.remove(pod.name());
        return message;
    }

    private static String awaitEviction(TestPod pod) throws Exception {
        agent.write(pod.annotation("cglet/backoff", "initial=1h max=1h"));
        JsonNode status = agent.awaitPod(
                        pod.name(), it -> it.at("/status/phase").asText().equals("Failed"))
                .path("status");
        System.out.println(status.path("message").asText());
        assertThat(status.path("reason").asText()).isEqualTo("Evicted");
        return status.path("message").asText();
    }

    private static String kernelKills() throws Exception {
        return Guest.sh("grep '^oom_kill ' /proc/vmstat");
    }

    @Test
    void aPodThatGrowsByAHundredMebibytesASecondGoesBeforeTheKernelKillsAnything() throws Exception {
        String before = kernelKills();

        assertThat(awaitEviction(onHost("hog").running(GROW))).startsWith("The node was low on resource: memory.");
        printTimes(agent.logs("hog"));
        agent.remove("hog");
        assertThat(kernelKills()).isEqualTo(before);
    }

    /** The event is made after the signal is sent, so its time is an upper bound. */
    private static void printTimes(String log) throws Exception {
        List<long[]> steps = log.lines()
                .map(line -> Arrays.stream(line.split(" "))
                        .mapToLong(Long::parseLong)
                        .toArray())
                .toList();
        long lastAbove = steps.stream()
                .takeWhile(step -> step[1] >= 100)
                .mapToLong(step -> step[0])
                .max()
                .orElseThrow();
        long evictedAt = Long.parseLong(Guest.sh(
                "grep 'low on resource: memory' \"$1\" | grep -o 'epochMillis\":[0-9]*' | head -n 1 | cut -d: -f2",
                new StateDir(agent.stateDir()).events()));
        System.out.println("grew by " + 2000L * steps.size() / (steps.get(steps.size() - 1)[0] - steps.get(0)[0])
                + " MiB/s; signalled within " + (evictedAt - lastAbove) + " ms of the last step above the threshold");
    }

    /** The file is all holes, so that reading it fills the cache without waiting for the emulated disk. */
    @Test
    void aPodThatOnlyRereadsABigFileStays() throws Exception {
        Path file = agent.folder().resolve("big");
        Guest.sh("truncate -s $(awk '/^MemAvailable/ { print $2 - 60000 }' /proc/meminfo)K \"$1\"", file);
        Cgroup reader = agent.run(onHost("reader")
                .running("for i in 1 2 3; do dd if=" + file + " of=/dev/null bs=1M 2>/dev/null; done; echo read; "
                        + TestPod.IDLE));
        Await.value("three readings", () -> agent.logs("reader"), log -> log.contains("read"));

        // The multi-generational LRU of newer kernels keeps cache that is only read on the inactive list.
        boolean promotes = Guest.sh("cat /sys/kernel/mm/lru_gen/enabled 2>/dev/null || echo 0x0000")
                .equals("0x0000");
        assertThat(reader.counter("memory.stat", promotes ? "active_file" : "inactive_file"))
                .isGreaterThan(Files.size(file) / 2);
        assertThat(agent.events("reader", "Evicted")).isEmpty();
        agent.remove("reader");
        Files.delete(file);
    }

    @Test
    void aPodThatFillsTheDiskGoes() throws Exception {
        String fill =
                "while head -c 500000 /dev/zero >>" + agent.stateDir() + "/junk; do sleep 0.1; done; " + TestPod.IDLE;

        assertThat(evict(onHost("writer").running(fill))).contains("ephemeral-storage", "nodefs.available");
        assertThat(conditions()).contains("DiskPressure");
    }

    private static String awaitCause(String condition) throws Exception {
        String cause = Await.value(
                "what holds the resource",
                () -> Views.element(agent.node().at("/status/conditions"), "type", condition)
                        .path("message")
                        .asText(),
                message -> message.contains("would not help"));
        System.out.println(cause);
        return cause;
    }

    @Test
    void aDiskThatAnotherFillsCostsNoPodThoughOneIsWriting() throws Exception {
        String junk = agent.stateDir() + "/junk";
        Guest.sh("mkdir \"$1\"", junk);
        agent.run(onHost("hostdb")
                .running("while dd if=/dev/zero of=" + junk
                        + "/dump bs=1M count=3 conv=notrunc,fsync status=none; do echo saved; sleep 1; done")
                .limit("memory", "128Mi"));
        Await.value("a dump", () -> agent.logs("hostdb"), log -> log.contains("saved"));
        long pid = agent.pid("hostdb", "app");
        Views views = Views.of(agent.stateDir());
        try {
            Guest.sh("""
                    set -- $(df -k --output=avail,size "$1" | tail -n 1) "$1"
                    systemd-run -q --unit filler sh -c "head -c $(($1 - $2 * 9 / 100))K /dev/zero >$3/big; sleep 9999"
                    """, junk);

            assertThat(awaitCause("DiskPressure"))
                    .contains("other files take", "/system.slice/filler.service wrote most");
            agent.write(onHost("late").running(TestPod.IDLE));
            agent.awaitEvents("late", "Evicted");
            assertThat(views.text("restart", "pod", "late"))
                    .contains("waits", "DiskPressure")
                    .doesNotContain("restarted");
            Await.until(
                    () -> assertThat(views.json("explain", "late").toString()).contains("filler.service"));
            assertThat(agent.events("hostdb", "Evicted")).isEmpty();
            assertThat(agent.pid("hostdb", "app")).isEqualTo(pid);
        } finally {
            Guest.sh("systemctl stop filler");
            agent.remove("hostdb");
        }
        agent.remove("late");
    }

    @Test
    void memoryThatAnotherTakesCostsNoPod() throws Exception {
        agent.run(onHost("cache").running("""
                exec python3 -S -u -c 'import time
                held = b"x" * (200 << 20)
                print("held")
                time.sleep(9999)'
                """));
        Await.value("a full cache", () -> agent.logs("cache"), log -> log.contains("held"));
        long pid = agent.pid("cache", "app");
        try {
            // It goes on taking what the kernel frees, to keep the shortage.
            Guest.sh("systemd-run -q --unit outsider python3 -S -c \"$1\"", """
                    import mmap, time
                    held = []
                    while True:
                        if int(open("/proc/meminfo").read().split()[7]) > 70 << 10:
                            held.append(mmap.mmap(-1, 2 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
                        time.sleep(0.01)
                    """);

            assertThat(awaitCause("MemoryPressure")).contains("outside the pods are /system.slice/outsider.service");
            assertThat(agent.events("cache", "Evicted")).isEmpty();
            assertThat(agent.pid("cache", "app")).isEqualTo(pid);
        } finally {
            Guest.sh("systemctl stop outsider");
            agent.remove("cache");
        }
    }

    @Test
    void aPodThatUsesUpTheInodesGoes() throws Exception {
        String litter = "cd " + agent.stateDir()
                + "; mkdir junk; cd junk; i=0; while touch $((i += 1)); do sleep 0.01; done; " + TestPod.IDLE;

        assertThat(evict(onHost("litter").running(litter))).contains("nodefs.inodesFree");
    }

    @Test
    void aPodThatUsesUpThePidsGoes() throws Exception {
        String threads = """
                exec python3 -S -c 'import _thread, time
                for _ in range(%d): _thread.start_new_thread(time.sleep, (999,))
                time.sleep(999)'
                """.formatted(2 * SPARE_TASKS);

        assertThat(evict(onHost("forker").running(threads))).startsWith("The node was low on resource: pids.");
    }

    @Test
    void aPodWhoseLogsPassItsStorageLimitGoes() throws Exception {
        TestPod loud = onHost("loud")
                .running("head -c 3000000 /dev/zero; " + TestPod.IDLE)
                .limit("ephemeral-storage", "1Mi");

        assertThat(evict(loud)).contains("exceeds the total limit of containers 1Mi");
    }
}
