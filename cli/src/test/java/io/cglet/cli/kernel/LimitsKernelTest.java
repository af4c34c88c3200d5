package io.cglet.cli.kernel;

import static io.cglet.cli.kernel.TestPod.BUSY;
import static io.cglet.cli.kernel.TestPod.FILL;
import static io.cglet.cli.kernel.TestPod.IDLE;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a manifest asks for is what the kernel does to the workload. */
class LimitsKernelTest extends SharedAgentTest {
    TestAgent newAgent(String config) throws Exception {
        return new TestAgent(config);
    }

    @BeforeAll
    void start() throws Exception {
        agent = newAgent("");
        agent.start();
    }

    @Test
    void aBusyLoopIsHeldToItsLimit() throws Exception {
        Cgroup busy = agent.run(TestPod.onHost("busy").running(BUSY).limit("cpu", "200m"));
        long start = System.nanoTime();
        long before = busy.cpuMicros();
        Thread.sleep(10_000);
        double cores = (busy.cpuMicros() - before) * 1000.0 / (System.nanoTime() - start);

        System.out.printf("a limit of 200m gave %.3f cores%n", cores);
        assertThat(cores).isBetween(0.15, 0.25);
    }

    @Test
    void twoBusyPodsShareACoreByTheirRequests() throws Exception {
        String pinned = "exec taskset -c 0 sh -c '" + BUSY + "'";
        agent.write(TestPod.onHost("small").running(pinned).request("cpu", "200m"));
        Cgroup large = agent.run(TestPod.onHost("large").running(pinned).request("cpu", "600m"));
        Cgroup small = agent.cgroup("small", "app");
        Await.condition("both loops", () -> small.cpuMicros() > 500_000 && large.cpuMicros() > 500_000);
        long smallBefore = small.cpuMicros();
        long largeBefore = large.cpuMicros();
        Await.condition("enough CPU time", () -> large.cpuMicros() - largeBefore > 5_000_000);
        double ratio = (double) (large.cpuMicros() - largeBefore) / (small.cpuMicros() - smallBefore);

        System.out.printf("requests of 600m and 200m shared a core %.2f to 1%n", ratio);
        assertThat(ratio).isBetween(2.3, 3.8);
    }

    @Test
    void quotaSavedWhileIdleIsSpentInABurst() throws Exception {
        String fitful = "while :; do sleep 0.5; timeout 0.5 sh -c '" + BUSY + "'; done";
        agent.write(TestPod.onHost("plain").running(fitful).limit("cpu", "200m"));
        Cgroup bursty = agent.run(
                TestPod.onHost("bursty").running(fitful).limit("cpu", "200m").annotation("cglet/cpu-burst", "100%"));
        Cgroup plain = agent.cgroup("plain", "app");

        Await.condition("bursts", () -> bursty.counter("cpu.stat", "nr_bursts") >= 2);
        Await.condition("bursts of the pod", () -> bursty.parent().counter("cpu.stat", "nr_bursts") >= 2);
        Await.condition("throttling", () -> plain.counter("cpu.stat", "nr_throttled") >= 5);
        assertThat(plain.counter("cpu.stat", "nr_bursts")).isZero();
    }

    @Test
    void anOomKillIsReportedAsOneEvenWithSwapAndAPlainKillIsNot() throws Exception {
        Guest.sh("mkswap -q /dev/vdb; swapon /dev/vdb");
        try {
            agent.write(limited("hog", "exec " + FILL));
            agent.write(limited("quitter", "exit 137"));
            agent.run(limited("shot", IDLE));
            Guest.sh("kill -9 $1", agent.pid("shot", "app"));

            assertThat(agent.awaitEnd("hog")).isEqualTo("OOMKilled 137");
            assertThat(agent.events("hog", "OOMKilled"))
                    .singleElement()
                    .asString()
                    .contains("16Mi");
            for (String pod : List.of("shot", "quitter")) {
                assertThat(agent.awaitEnd(pod)).as(pod).isEqualTo("Error 137");
                assertThat(agent.events(pod, "OOMKilled")).isEmpty();
            }
        } finally {
            Guest.sh("swapoff /dev/vdb");
        }
    }

    @Test
    void anOomKillTakesOneProcessOrTheContainerAsAsked() throws Exception {
        String parent = FILL + "; " + IDLE;
        agent.write(limited("whole", parent).annotation("cglet/oom-kill", "container"));
        agent.run(limited("single", parent).annotation("cglet/oom-kill", "process"));
        long survivor = agent.pid("single", "app");

        assertThat(agent.awaitEnd("whole")).isEqualTo("OOMKilled 137");
        assertThat(agent.awaitEvents("single", "OOMKilled"))
                .singleElement()
                .asString()
                .contains("in container app");
        Thread.sleep(1500); // a failure within a second of a worker's kill is put down to it
        assertThat(agent.pid("single", "app")).isEqualTo(survivor);
        Guest.sh("kill -9 $1", survivor);
        assertThat(agent.awaitEnd("single")).isEqualTo("Error 137");
    }

    @Test
    void aForkBombStopsAtItsLimitAndIsRemovedWhole() throws Exception {
        // Unlike a shell's, it outlives refused forks, so any survivor refills the cgroup.
        Cgroup bomb = agent.run(TestPod.onHost("bomb")
                .running("trap '' TERM; exec perl -e 'fork while 1'")
                .limit("cpu", "300m")
                .annotation("cglet/pids", "24"));

        assertThat(agent.awaitEvents("bomb", "PidsLimitHit").get(0)).contains("24");
        int room = agent.usesImages() ? 23 : 24; // a sandbox is one of the pod's processes
        List<Long> members = Await.value("a full cgroup", bomb::pids, pids -> pids.size() >= room);
        assertThat(members).hasSize(room);
        agent.remove("bomb");
        assertThat(bomb.parent().exists()).isFalse();
        Await.condition("no member", () -> members.stream().noneMatch(pid -> Files.exists(Path.of("/proc/" + pid))));
    }

    @Test
    void directWritesAreHeldToTheirRate() throws Exception {
        agent.write(TestPod.onHost("writer")
                .running("exec dd if=/dev/zero of=/dev/vdb bs=256K count=24 oflag=direct")
                .annotation("cglet/io", "/dev/vdb wbps=1Mi")
                .neverRestarted());
        assertThat(agent.awaitEnd("writer")).isEqualTo("Completed 0");
        double held = secondsTaken(agent.logs("writer"));
        double free = secondsTaken(Guest.sh("LC_ALL=C dd if=/dev/zero of=/dev/vdb bs=256K count=24 oflag=direct"));

        System.out.printf("6 MiB at 1 MiB/s took %.2f s, and %.2f s with no limit%n", held, free);
        assertThat(held).isBetween(5.5, 9 + free).isGreaterThan(2 * free);
    }

    private static double secondsTaken(String reportOfDd) {
        return Double.parseDouble(reportOfDd.replaceFirst("(?s).* copied, (\\S+) s,.*", "$1"));
    }

    @Test
    void restartsWaitTwiceAsLongEachTimeUpToTheCap() throws Exception {
        Path starts = Files.createFile(agent.folder().resolve("starts"));
        agent.write(TestPod.onHost("crasher")
                .running("read -r now _ </proc/uptime; echo $now >>" + starts + "; exit 1")
                .annotation("cglet/backoff", "initial=1s max=4s"));
        List<Double> times =
                Await.value("six runs", () -> Files.readAllLines(starts), lines -> lines.size() >= 6).stream()
                        .map(Double::valueOf)
                        .toList();

        System.out.println("runs began at " + times);
        List<Integer> waits = List.of(0, 1, 2, 4, 4);
        for (int i = 0; i < waits.size(); i++) {
            assertThat(times.get(i + 1) - times.get(i)).as("wait %d", i + 1).isGreaterThanOrEqualTo(waits.get(i));
        }
        assertThat(agent.events("crasher", "BackOff"))
                .map(message -> Duration.parse("PT" + message.replaceFirst(".* in ", ""))
                        .toSeconds())
                .containsOnly(1L, 2L, 4L);
    }

    private static TestPod limited(String name, String script) {
        return TestPod.onHost(name).running(script).limit("memory", "16Mi").neverRestarted();
    }
}
