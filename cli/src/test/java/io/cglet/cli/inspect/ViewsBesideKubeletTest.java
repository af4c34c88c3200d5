package io.cglet.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.Views;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Kubelet;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@RealKernel
@Tag("kubelet")
class ViewsBesideKubeletTest {
    private final Views views = Views.of(Path.of("/var/tmp/no-agent"));

    private static String named(String manifestName) {
        return "default/" + Kubelet.nameOf(manifestName);
    }

    @ParameterizedTest
    @MethodSource("io.cglet.cli.kernel.Kubelet#drivers")
    void itsPodsAreNamedAndExplained(Kubelet.Driver driver) throws Exception {
        Kubelet kubelet = Kubelet.with(driver);
        String gold = named(Kubelet.GOLD);

        JsonNode tree = views.json("tree").path("items");
        for (String name : Kubelet.STANDING) {
            JsonNode pod = kubelet.pod(name);
            JsonNode app = Views.element(tree, "name", named(name) + "/app");
            assertThat(app.path("podUid")).isEqualTo(pod.at("/metadata/uid"));
            assertThat(app.path("qosClass")).isEqualTo(pod.at("/status/qosClass"));
            assertThat("containerd://" + app.path("containerId").asText())
                    .isEqualTo(TestAgent.status(pod).path("containerID").asText());
            assertThat(Views.element(tree, "name", named(name) + "/(sandbox)")
                            .path("kind")
                            .asText())
                    .isEqualTo("sandbox");
        }
        JsonNode capped = Views.element(views.json("top").path("items"), "name", named(Kubelet.CAPPED));
        assertThat(capped.at("/cpu/request").asLong()).isEqualTo(10);
        assertThat(capped.at("/cpu/limit").asLong()).isEqualTo(20);
        assertThat(capped.at("/memory/request").asLong()).isEqualTo(16 << 20);

        assertThat(Views.codes(views.json("explain", named(Kubelet.FREE)))).isEmpty();
        Await.until(() -> assertThat(Views.codes(views.json("explain", named(Kubelet.CAPPED))))
                .containsExactly("CpuLimitReached"));
        JsonNode byId = views.json(
                "explain",
                TestAgent.status(kubelet.pod(Kubelet.GOLD)).path("containerID").asText());
        assertThat(Views.setting(byId, gold + "/app", "memory limit")
                        .path("field")
                        .asText())
                .isEqualTo("resources.limits.memory: 64Mi");
        assertThat(Views.codes(views.json("explain", gold))).doesNotContain("DiffersFromSpec");
        assertAChangeIsFlagged(gold + "/app", "gold.json");
    }

    /** With a UID like the API server's, a static pod is taken for one whose spec is on no disk. */
    @Test
    void withoutASpecTheRuntimesRecordTellsOfChangesAndOfBackOff() throws Exception {
        Kubelet kubelet = Kubelet.any();
        String name = named("mixed");
        kubelet.write(TestPod.ofImage("mixed", Kubelet.IMAGE)
                .uid("11111111-2222-3333-4444-555555555555")
                .running(TestPod.IDLE)
                .request("cpu", "100m")
                .limit("memory", "64Mi")
                .running("crasher", "exit 3"));
        try {
            kubelet.awaitRunning("mixed");
            JsonNode waiting = Await.value(
                    "a back-off",
                    () -> views.json("explain", name),
                    it -> Views.codes(it).contains("BackOff"));
            assertThat(Views.codes(waiting)).doesNotContain("DiffersFromSpec");
            assertThat(Views.element(waiting.path("diagnoses"), "code", "BackOff")
                            .toString())
                    .contains(name + "/crasher", "exit code 3");
            assertThat(Views.element(views.json("top", name).path("items"), "name", name + "/app")
                            .at("/cpu/request")
                            .asLong())
                    .isEqualTo(100);
            assertAChangeIsFlagged(name + "/app", "the runtime's record");
        } finally {
            kubelet.remove("mixed");
        }
    }

    private void assertAChangeIsFlagged(String container, String source) throws IOException {
        Cgroup cgroup = new Cgroup(
                Path.of(views.json("tree", container).at("/items/0/path").asText()));
        String before = cgroup.read(Cgroup.memoryLimitFile());
        cgroup.write(Cgroup.memoryLimitFile(), "48M");
        try {
            assertThat(Views.element(views.json("explain", container).path("diagnoses"), "code", "DiffersFromSpec")
                            .toString())
                    .contains(source, "50331648", before);
        } finally {
            cgroup.write(Cgroup.memoryLimitFile(), before);
        }
    }
}
