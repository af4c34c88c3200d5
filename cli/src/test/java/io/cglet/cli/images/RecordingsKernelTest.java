package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.testing.Guest;
import io.cglet.testing.KubeletRecordings;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The pods that a real kubelet was recorded with, on a machine of the same size, read back the same values. */
@RealKernel
class RecordingsKernelTest {
    @AutoClose
    private TestAgent agent;

    @Test
    @Tag("images")
    void theFirstSixPodsHoldWhatTheKubeletWrote() throws Exception {
        replay(0, 1);
    }

    @Test
    @Tag("more-images")
    void soDoTheOthers() throws Exception {
        replay(1, Long.MAX_VALUE);
    }

    private void replay(long firstBatch, long batches) throws Exception {
        JsonNode recording = Json.MAPPER.readTree(KubeletRecordings.read(Guest.isV2() ? "v2" : "v1"));
        if (Guest.isV2() && Containerd.hasQuadraticWeights()) {
            useQuadraticWeights(recording);
        }
        agent = Containerd.agent("cgroupfs", KubeletRecordings.CONFIG).start();
        for (JsonNode batch : recording
                .path("batches")
                .valueStream()
                .skip(firstBatch)
                .limit(batches)
                .toList()) {
            for (JsonNode manifest : batch.path("manifests")) {
                agent.write(manifest.at("/metadata/name").asText(), manifest.toString());
            }
            for (Map.Entry<String, JsonNode> pod : batch.path("pods").properties()) {
                check(pod.getKey(), pod.getValue());
            }
            Path root = Path.of(agent.node()
                    .at("/metadata/annotations")
                    .path(NodeJson.CGROUP_ROOT_ANNOTATION)
                    .asText());
            for (String tier : List.of("burstable", "besteffort")) {
                assertFiles(
                        tier,
                        new Cgroup(root.resolve(tier)),
                        batch.path("tiers").path(tier));
            }
            agent.removeAll();
        }
        assertThat(agent.output()).doesNotContain("DriftRepaired", "Resized", "CannotEnforce", "FailedSync");
        agent.stop();
        Containerd.assertNothingLeft();
    }

    /** The recordings were made with runc 1.1. That of cgroup v1 has the shares that the kubelet asked for. */
    private static void useQuadraticWeights(JsonNode v2) throws IOException {
        JsonNode v1 = Json.MAPPER.readTree(KubeletRecordings.read("v1"));
        for (int batch = 0; batch < v2.path("batches").size(); batch++) {
            for (Map.Entry<String, JsonNode> pod :
                    v2.at("/batches/" + batch + "/pods").properties()) {
                for (Map.Entry<String, JsonNode> container :
                        pod.getValue().path("containers").properties()) {
                    long shares = v1.at("/batches/%d/pods/%s/containers/%s/files/cpu.shares"
                                    .formatted(batch, pod.getKey(), container.getKey()))
                            .asLong();
                    container
                            .getValue()
                            .withObjectProperty("files")
                            .put("cpu.weight", WeightCurve.QUADRATIC.weight(new CpuShares(shares)));
                }
            }
        }
    }

    private void check(String name, JsonNode recorded) throws Exception {
        JsonNode pod =
                agent.awaitPod(name, it -> it.at("/status/phase").asText().equals("Running"));
        assertThat(pod.at("/status/qosClass")).isEqualTo(recorded.path("qosClass"));
        assertThat(recorded.path("containers")).isNotEmpty();
        for (Map.Entry<String, JsonNode> container : recorded.path("containers").properties()) {
            long pid = agent.pid(name, container.getKey());
            assertFiles(
                    name + "/" + container.getKey(),
                    Cgroup.of(pid),
                    container.getValue().path("files"));
            assertFiles(name, Cgroup.of(pid).parent(), recorded.path("files"));
            assertThat(Files.readString(Path.of("/proc/" + pid + "/oom_score_adj"))
                            .strip())
                    .as(name)
                    .isEqualTo(container.getValue().path("oomScoreAdj").asText());
        }
    }

    private static void assertFiles(String what, Cgroup cgroup, JsonNode files) throws IOException {
        assertThat(files).as(what).isNotEmpty();
        for (Map.Entry<String, JsonNode> file : files.properties()) {
            assertThat(cgroup.read(file.getKey()))
                    .as("%s of %s", file.getKey(), what)
                    .isEqualTo(file.getValue().asText());
        }
    }
}
