package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StopPodsTest {
    @Test
    void aFinishedPodIsRememberedThoughStopPodsIsNotToldItsFolder(@TempDir Path folder) throws IOException {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            Path runs = folder.resolve("runs");
            node.write("job", SimulatedNode.pod("job", "echo ran | tee -a " + runs, "restartPolicy: Never", ""));
            Process first = node.start("daemon");
            node.await("job", "/status/phase", "Succeeded");
            first.destroy();
            first.onExit().join();

            Path elsewhere = Files.createDirectory(folder.resolve("elsewhere"));
            assertThat(node.launchOn(elsewhere, "daemon", "--stop-pods")
                            .onExit()
                            .join()
                            .exitValue())
                    .isZero();
            node.start("daemon");

            node.await("job", "/status/phase", "Succeeded");
            assertThat(runs).hasContent("ran");
            assertThat(node.cglet("logs", "job").out()).isEqualTo("ran\n");
        }
    }
}
