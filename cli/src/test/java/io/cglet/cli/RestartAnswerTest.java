package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code restart pod} and {@code explain} say of pods that do and do not start. */
class RestartAnswerTest {
    @TempDir
    Path folder;

    @Test
    void onlyAPodThatStartsIsCalledRestarted() throws Exception {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            node.write("web", SimulatedNode.pod("web", "exec sleep 999"));
            node.write("huge", SimulatedNode.pod("huge", "true", "", "resources: {requests: {cpu: 9000}}"));
            node.write("needy", SimulatedNode.pod("needy", "true", "", "envFrom: [{configMapRef: {name: absent}}]"));
            node.start("daemon");
            node.await("web", "/status/phase", "Running");

            assertThat(node.cglet("restart", "pod", "web").out()).contains("pod/web restarted");
            assertThat(node.cglet("restart", "pod", "huge").out())
                    .contains("pod/huge waits", "cpu")
                    .doesNotContain("restarted");
            assertThat(node.cglet("restart", "pod", "needy").out())
                    .contains("pod/needy waits", "absent")
                    .doesNotContain("restarted");
        }
    }

    @Test
    void aPodThatWaitsForTheDiskIsToldWhatHoldsIt() throws Exception {
        Path config = Files.writeString(folder.resolve("config.yaml"), "evictionHard: {nodefs.available: 1Pi}");
        try (SimulatedNode node = new SimulatedNode(folder)) {
            node.write("late", SimulatedNode.pod("late", "exec sleep 999"));
            node.start("daemon", "--config", config.toString());

            Await.until(() -> assertThat(Views.of(node.state)
                            .json("explain", "late")
                            .path("diagnoses")
                            .toString())
                    .contains("NotStarted", "nodefs.available is", "other files take"));
            assertThat(node.cglet("restart", "pod", "late").out()).contains("pod/late waits", "DiskPressure");
        }
    }
}
