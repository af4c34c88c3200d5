package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SubtreeNameTest {
    @TempDir
    Path folder;

    @Test
    void theDefaultFolderHasThePlainName() throws IOException {
        assertThat(SubtreeName.of(Path.of("/var/lib/cglet/")).slice()).isEqualTo("cglet.slice");
    }

    @Test
    void aFolderHasOneNameHoweverItIsReachedAndBeforeItExists() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("link"), folder);
        SubtreeName name = SubtreeName.of(link.resolve("my-state"));
        assertThat(SubtreeName.of(Files.createDirectory(folder.resolve("my-state"))))
                .isEqualTo(name);
        assertThat(SubtreeName.of(folder)).isNotEqualTo(name);
        assertThat(name.slice()).matches("cglet_[0-9a-f]{12}\\.slice");
    }
}
