package io.cglet.agent.pods;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.policy.lifecycle.Termination;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointFilesTest {
    private static final String UID = "ae16c33e-d808-4af2-8203-8f0e2d57b7d0";

    private final List<String> warnings = new ArrayList<>();
    private Path file;
    private CheckpointFiles store;
    private String sample;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        file = folder.resolve(UID + ".json");
        store = new CheckpointFiles(folder, Runnable::run, warnings::add);
        try (InputStream in = getClass().getResourceAsStream("pod-state-1.json")) {
            sample = new String(in.readAllBytes(), UTF_8);
        }
    }

    @Test
    void theSampleOfFormatOneOpensWhole() throws IOException {
        Files.writeString(file, sample);

        PodCheckpoints.Stored stored = store.load().get(0);
        store.save(stored);

        JsonNode expected = Json.MAPPER.readTree(sample);
        // The pod's copy of its Job's limits. The controller has them from the Job itself.
        expected.withObject("/data/pod/wish/desired").remove("job");
        assertThat(stored.pod().container("crash").restartCount()).isEqualTo(2);
        assertThat(stored.pod().isTerminating(Termination.Cause.REMOVED)).isTrue();
        assertThat(Json.MAPPER.readTree(file.toFile())).isEqualTo(expected);
        assertThat(warnings).isEmpty();
    }

    @Test
    void aFileCutShortOrMissingAFieldIsSetAside() throws IOException {
        List<String> damaged = List.of(
                "", "\0\0\0\0", "[]", sample.substring(0, sample.length() / 2), sample.replace("\"wish\"", "\"w\""));
        for (String content : damaged) {
            Files.writeString(file, content);

            assertThat(store.load()).isEmpty();
            assertThat(file).doesNotExist();
            assertThat(file.resolveSibling(UID + ".json.damaged")).hasContent(content);
        }
        assertThat(warnings).hasSameSizeAs(damaged).allMatch(warning -> warning.contains(file + " is damaged"));
    }

    @Test
    void aFileOfANewerReleaseIsRefusedAndKept() throws IOException {
        Files.writeString(file, sample.replaceFirst("\"version\":1", "\"version\":99"));

        assertThatThrownBy(store::load).hasMessageContaining("has format 99");
        assertThat(file).exists();
    }
}
