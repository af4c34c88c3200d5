package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageRehearsalTest {
    /** The launcher would only be slower if it did not. */
    @Test
    void takesItsPodFromTheSandboxToTheExit(@TempDir Path folder) throws IOException {
        assertThat(ImageRehearsal.perform(folder).code()).hasValue(0);
    }
}
