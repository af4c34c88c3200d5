package io.cglet.cli;

import static io.cglet.cli.SimulatedNode.isAlive;
import static io.cglet.cli.SimulatedNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real processes outlast the loss of what they came from, until a command removes them. */
class SourcesTest {
    private static final String SCRIPT = "echo $$$$; exec sleep 900";

    @TempDir
    Path folder;

    @Test
    void podsOfADamagedObjectAndOfAFolderThatWasMadeAnewRunUntilTheyAreDeleted() throws IOException {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            Path file = node.write("web", pod("web", SCRIPT));
            Process agent = node.start("daemon");
            assertThat(node.withInput(pod("db", SCRIPT), "apply", "-f", "-").status())
                    .isZero();
            long web = node.awaitPid("web");
            long db = node.awaitPid("db");

            Folders.remove(node.pods);
            Files.createDirectory(node.pods);
            node.awaitEvent("InvalidManifest", "keeps pod default/web", "cglet delete manifest " + file);
            Files.writeString(Folders.list(new StateDir(node.state).applied()).get(0), "");
            for (int restarts = 0; restarts < 2; restarts++) {
                agent.destroy();
                agent.onExit().join();
                agent = node.start("daemon");
            }
            node.awaitEvent("StateWarning", "cglet delete pod db -n default");
            assertThat(isAlive(web) && isAlive(db)).isTrue();

            assertThat(node.cglet("delete", "pod", "db").out()).contains("pod/db deleted");
            assertThat(isAlive(db)).isFalse();
            assertThat(isAlive(web)).isTrue();
            assertThat(node.cglet("delete", "manifest", file.toString()).out()).contains(file + " deleted");
            assertThat(isAlive(web)).isFalse();
        }
    }
}
