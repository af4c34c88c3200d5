package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.file.LastGood;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A failed write does not put a node back to its defaults. */
class ConfigFileTest {
    private static final String HEAD = "kind: KubeletConfiguration\n";

    @TempDir
    Path root;

    private Path file;
    private Path copies;
    private Optional<Path> dropIns = Optional.empty();
    private NodeResources capacity;

    @BeforeEach
    void configure() throws IOException {
        capacity = NodeResources.of(Machine.detect());
        copies = Files.createDirectory(root.resolve("last-good"));
        file = Files.writeString(root.resolve("config.yaml"), HEAD + "maxPods: 50\n");
        config().read(capacity);
    }

    private ConfigFile config() {
        return new ConfigFile(
                ConfigSources.of(Optional.of(file), dropIns),
                new LastGood(copies, warning -> {}),
                new EventLog(new ManualClock(), "node", event -> {}));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# Ansible managed\n", "---\n", HEAD, HEAD + "maxPods: 5", HEAD + "maxPods: 7"})
    void aBlankOrCutFileIsRefusedAtAReloadAndPassedOverAtAStart(String text) throws IOException {
        Files.writeString(file, text);
        assertThatThrownBy(() -> config().read(capacity)).hasMessageMatching(".*(write \\{}|# end).*");
        assertThat(config().readOrRecall(capacity).maxPods()).isEqualTo(50);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{}", HEAD + "# end\n", HEAD + "#maxPods: 50\n"})
    void theDefaultsCanBeAskedFor(String text) throws IOException {
        Files.writeString(file, text);
        assertThat(config().read(capacity).maxPods()).isEqualTo(NodeConfig.DEFAULTS.maxPods());
    }

    @Test
    void aFileThatIsRenamedIntoPlaceMayLackItsLastLines() throws IOException {
        Files.move(Files.writeString(root.resolve("draft"), HEAD), file, StandardCopyOption.ATOMIC_MOVE);
        assertThat(config().read(capacity).maxPods()).isEqualTo(NodeConfig.DEFAULTS.maxPods());
    }

    @Test
    void aBlankFileMeansTheDefaultsOnlyIfThereHasBeenNoOther() throws IOException {
        Files.writeString(file, "");
        Files.writeString(Folders.list(copies).get(0), "");
        assertThatThrownBy(() -> config().readOrRecall(capacity)).hasMessageContaining("holds no configuration");

        new LastGood(copies, warning -> {}).clear();
        assertThat(config().read(capacity)).isEqualTo(NodeConfig.DEFAULTS);
    }

    @Test
    void theDropInsThatWereInForceOutlastABadOneAndADeletedOneIsForgotten() throws IOException {
        Path folder = Files.createDirectory(root.resolve("conf.d"));
        dropIns = Optional.of(folder);
        Path good = Files.writeString(folder.resolve("10.conf"), "maxPods: 60\n");
        assertThat(config().read(capacity).maxPods()).isEqualTo(60);

        Path bad = Files.writeString(folder.resolve("20.conf"), "maxPods: -1\n");
        assertThat(config().readOrRecall(capacity).maxPods()).isEqualTo(60);

        Files.delete(good);
        Files.delete(bad);
        assertThat(config().read(capacity).maxPods()).isEqualTo(50);
        Files.writeString(bad, "maxPods: -1\n");
        assertThat(config().readOrRecall(capacity).maxPods()).isEqualTo(50);
    }
}
