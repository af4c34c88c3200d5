package io.cglet.cli.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.kernel.Kubelet;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code daemon --observe} beside a real kubelet, which it finds by itself. */
@RealKernel
@Tag("kubelet")
class ObserveKubeletTest {
    private final int port = Kubelet.READ_ONLY_PORT + 2;
    private Kubelet kubelet;
    private TestAgent agent;

    @BeforeEach
    void start() throws Exception {
        kubelet = Kubelet.any();
        agent = new TestAgent("readOnlyPort: " + port + "\ncglet: {enforceIo: true}");
        agent.launch(List.of(), "daemon", "--observe");
        agent.awaitOutput("observing");
    }

    @AfterEach
    void stop() throws Exception {
        agent.close();
        kubelet.remove("web");
        kubelet.remove("brief");
    }

    @Test
    void keepsKillsHistoryMetricsAndTheIoLimitOfItsPods() throws Exception {
        kubelet.write(TestPod.ofImage("web", Kubelet.IMAGE)
                .running(TestPod.IDLE)
                .request("memory", "20Mi")
                .limit("memory", "48Mi")
                .annotation("cglet/io", "/dev/vdb wbps=2Mi"));
        // Its limit is on record only if it lives until the next sample.
        kubelet.write(TestPod.ofImage("brief", Kubelet.IMAGE)
                .running("sleep 12; exec " + TestPod.FILL)
                .limit("memory", "32Mi")
                .neverRestarted());
        String web = Kubelet.nameOf("web");
        String brief = Kubelet.nameOf("brief");

        agent.awaitOutput("brief-.*/app +OOMKilled");
        agent.awaitOutput("web-.* IoLimited");
        String uid = kubelet.awaitRunning("web").at("/metadata/uid").asText();
        Await.value(
                "a limit on web's cgroup and no other",
                () -> Guest.sh("""
                        cd /sys/fs/cgroup
                        grep -rls 2097152 --include=io.max --include=blkio.throttle.write_bps_device . || true
                        """).lines().toList(),
                files -> !files.isEmpty() && files.stream().allMatch(file -> file.contains(uid)));

        History history = new History(new StateDir(agent.stateDir()));
        Await.condition("a sample of web", () -> {
            agent.ask(ControlClient.request(Operation.FLUSH));
            return history.since((pod, owner) -> pod.name().equals(web), Instant.EPOCH).stream()
                    .flatMap(past -> past.samples().stream())
                    .anyMatch(sample -> sample.memoryBytes() > 0
                            && sample.series().requests().memoryBytes() == 20 << 20);
        });
        assertThat(Recommendation.of(history.since((pod, owner) -> true, Instant.EPOCH), Duration.ofHours(1)))
                .map(it -> it.name() + " "
                        + it.patch()
                                .map(patch -> patch.at("/spec/containers/0/resources/limits/memory")
                                        .asText())
                                .orElse("-"))
                .contains(brief + " 48Mi", web + " -");
        assertThat(agent.events(brief, "OOMKilled")).singleElement().asString().contains("(dd", "limit of 32Mi");

        assertThat(Guest.get(port, "/metrics/resource").lines())
                .anyMatch(line ->
                        line.startsWith("container_memory_working_set_bytes{") && line.contains("pod=\"" + web + "\""));
        assertThat(Json.MAPPER.readTree(Guest.get(port, "/stats/summary")).findValuesAsText("name"))
                .contains(web, "app");
        Await.value("the kubelet's status", () -> Guest.get(port, "/pods"), pods -> pods.contains("containerd://"));
    }
}
