package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageRehearsalTest {
    /** The first pod would only be slower if it did not. */
    @Test
    void takesItsPodFromTheSandboxToTheExitAndLeavesNothing(@TempDir Path parent) throws Exception {
        Path folder = parent.resolve("rehearsal");
        Files.createFile(Files.createDirectory(folder).resolve("cri"));

        assertThat(ImageRehearsal.perform(folder)).containsSubsequence("Pulled", "Started", "Exited");
        assertThat(parent).isEmptyDirectory();
    }
}
