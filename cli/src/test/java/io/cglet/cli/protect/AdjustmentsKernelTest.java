package io.cglet.cli.protect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.HistoryWriter;
import io.cglet.agent.report.history.Sample;
import io.cglet.agent.report.history.Series;
import io.cglet.cli.Views;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.SharedAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.ManualClock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the adjustments rest on in a real kernel. Their figures are the benchmark's. */
@Tag("protect")
class AdjustmentsKernelTest extends SharedAgentTest {
    private static final String GROW = """
            exec python3 -S -u -c 'import mmap, time
            held = [mmap.mmap(-1, 2 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE) for _ in range(%d // 2)]
            print("grown")
            time.sleep(9999)'
            """;

    @BeforeAll
    void start() throws Exception {
        agent = new TestAgent("");
        agent.start();
    }

    private static TestPod growing(String name, int mebibytes) {
        return TestPod.onHost(name)
                .running(GROW.formatted(mebibytes))
                .limit("memory", "48Mi")
                .annotation("cglet/memory-ceiling", "192Mi")
                .neverRestarted();
    }

    @Test
    void aRunStartsWithTheRaisedCpuLimitAndLosesItWhenReady() throws Exception {
        Path ready = agent.folder().resolve("ready");
        Cgroup slow = agent.run(TestPod.onHost("slow")
                .running(TestPod.IDLE)
                .limit("cpu", "100m")
                .annotation("cglet/startup-cpu", "900m for=1h")
                .container("readinessProbe: {exec: {command: [test, -e, '%s']}, periodSeconds: 2, timeoutSeconds: 60}"
                        .formatted(ready)));
        String file = Guest.isV2() ? "cpu.max" : "cpu.cfs_quota_us";
        Await.until(() ->
                assertThat(List.of(slow.read(file), slow.parent().read(file))).allMatch(it -> it.startsWith("90000")));

        Files.createFile(ready);

        Await.until(() -> assertThat(List.of(slow.read(file), slow.parent().read(file)))
                .allMatch(it -> it.matches("10000( 100000)?")));
        assertThat(agent.events("slow", "DriftRepaired")).isEmpty();
    }

    @Test
    void growthLivesUpToTheCeilingAndALeakDiesThere() throws Exception {
        if (!Guest.isV2()) {
            agent.write(growing("peak", 100));
            assertThat(agent.awaitEvents("peak", "CannotEnforce"))
                    .anyMatch(it -> it.contains("cglet/memory-ceiling: it needs cgroup v2"));
            return;
        }
        agent.write(growing("peak", 100));
        agent.write(growing("leak", 999));

        assertThat(agent.awaitEnd("leak")).isEqualTo("OOMKilled 137");
        assertThat(agent.awaitEvents("leak", "OOMKilled")).anyMatch(it -> it.contains("192Mi"));
        Await.until(() -> assertThat(agent.logs("peak")).isEqualTo("grown"));
        assertThat(Views.of(agent.stateDir()).text("explain", "peak"))
                .contains("adjusted", "cglet/memory-ceiling sets")
                .doesNotContain("DiffersFromSpec");
        assertThat(agent.events("peak", "DriftRepaired")).isEmpty();
    }

    @Test
    void noThrottleOutlivesTheAgent() throws Exception {
        assumeTrue(Guest.isV2());
        Cgroup calm = agent.run(growing("calm", 2));
        agent.run(TestPod.onHost("server")
                .running(TestPod.BUSY)
                .request("cpu", "10m")
                .annotation("cglet/protect", "cpu"));
        Cgroup hog = agent.run(TestPod.onHost("hog").running(TestPod.BUSY)).parent();
        Await.value(
                "a hold",
                Await.PATIENCE,
                Duration.ofMillis(200),
                () -> hog.read("cpu.max"),
                it -> !it.startsWith("max"));
        assertThat(calm.read("memory.high")).isEqualTo(Integer.toString(42 << 20));

        agent.signal("KILL");

        Await.until(() -> assertThat(List.of(hog.read("cpu.max"), calm.read("memory.high")))
                .containsExactly("max 100000", "max"));
        Files.delete(agent.pods().resolve("server.json"));
        Files.delete(agent.pods().resolve("hog.json"));
        agent.awaitExit();
        agent.start();
        Await.until(() -> assertThat(calm.read("memory.high")).isEqualTo(Integer.toString(42 << 20)));
        assertThat(agent.events("calm", "DriftRepaired")).isEmpty();
    }

    @Test
    void aPodAndAUnitGetTheSizesOfTheirHistory() throws Exception {
        assumeTrue(Guest.isV2());
        agent.signal("KILL");
        agent.awaitExit();
        StateDir stateDir = new StateDir(agent.stateDir());
        ManualClock clock = new ManualClock();
        clock.stepWallClock(Duration.between(clock.now().wall(), Instant.now().minus(Duration.ofMinutes(40))));
        HistoryWriter writer = new HistoryWriter(stateDir.history(), new EventLog(clock, "node", event -> {}), clock);
        NamespacedName key = new NamespacedName("default", "sized");
        Amounts requests = new Amounts(10, 0);
        List<Series> both = List.of(
                new Series(key, "app", false, requests, Amounts.NONE, Optional.empty(), Optional.empty()),
                new Series(
                        key,
                        "lab-sized.service",
                        false,
                        requests,
                        Amounts.NONE,
                        Optional.of(new Workload.Owner("ResourcePolicy", "sized")),
                        Optional.empty()));
        for (int i = 0; i < 240; i++) {
            clock.advance(Duration.ofSeconds(10));
            writer.add(both.stream()
                    .map(it -> new Sample(it, clock.now().wall().getEpochSecond(), 10, 900, 900, 1 << 20, 0, 0, 0))
                    .toList());
        }
        writer.flushAll();
        Guest.sh("systemd-run --unit lab-sized sleep 9999");
        try {
            agent.start();
            agent.write("policy", """
                    {apiVersion: cglet/v1, kind: ResourcePolicy, metadata: {name: sized, annotations: {cglet/autosize: cpu=10m..500m}},
                      spec: {target: {unit: lab-sized}, resources: {requests: {cpu: 10m}}}}""");
            Cgroup pod = agent.run(TestPod.onHost("sized")
                            .running(TestPod.IDLE)
                            .request("cpu", "10m")
                            .annotation("cglet/autosize", "cpu=10m..500m"))
                    .parent();
            Cgroup unit = new Cgroup(Path.of("/system.slice/lab-sized.service"));

            Await.until(() -> assertThat(List.of(pod.read("cpu.weight"), unit.read("cpu.weight")))
                    .containsOnly("20"));
            Await.until(() -> assertThat(Views.of(agent.stateDir()).text("recommend", "-o", "json"))
                    .as("what the agent has recorded since")
                    .containsPattern("lab-sized.service[^{]*current\\W+requests\\W+cpu\\W+500"));
            assertThat(agent.events("sized", "Started")).hasSize(1);
        } finally {
            Guest.sh("systemctl stop lab-sized");
        }
    }
}
