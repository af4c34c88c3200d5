package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.cgroupfs.linux.Descriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VolumeFilesTest {
    @TempDir
    Path folder;

    @Test
    void aReaderThatHasEnteredAVersionSeesAllOfOneAndOldFilesGo() throws IOException {
        AtomicFolder volume = new AtomicFolder(folder, OptionalLong.empty());
        volume.write(Map.of("a", Projection.File.of("1", 0600), "d/b", Projection.File.of("1", 0644)));
        Path first = Files.readSymbolicLink(folder.resolve("..data"));
        volume.write(Map.of("d/b", Projection.File.of("1", 0644), "a", Projection.File.of("1", 0600)));
        assertThat(Files.readSymbolicLink(folder.resolve("..data"))).isEqualTo(first);

        volume.write(Map.of("d/b", Projection.File.of("2", 0400)));

        assertThat(folder.resolve("d/b")).hasContent("2");
        assertThat(Modes.of(folder.resolve("d/b")) & 0777).isEqualTo(0400);
        assertThat(Files.readSymbolicLink(folder.resolve("d"))).isEqualTo(Path.of("..data/d"));
        assertThat(Folders.list(folder)).hasSize(3).doesNotContain(folder.resolve(first), folder.resolve("a"));
    }

    @Test
    void aSubPathFollowsLinksWithinItsVolumeAndMakesNothingOutside() throws IOException {
        Path volume = Files.createDirectories(folder.resolve("volume/real")).getParent();
        Path outside = Files.createDirectory(folder.resolve("volume-beside"));
        Files.createSymbolicLink(volume.resolve("inner"), Path.of("real"));
        Files.createSymbolicLink(volume.resolve("outer"), Path.of("../volume-beside"));
        Files.createSymbolicLink(volume.resolve("dangling"), outside.resolve("new"));

        try (Descriptor found = SubPathMounts.open(volume, "inner/made")) {
            assertThat(found.asPath().toRealPath())
                    .isEqualTo(volume.resolve("real/made").toRealPath());
        }
        for (String subPath : List.of("outer", "outer/made", "dangling", "../volume-beside", "/etc")) {
            assertThatThrownBy(() -> SubPathMounts.open(volume, subPath))
                    .as(subPath)
                    .isInstanceOf(IOException.class);
        }
        assertThat(outside).isEmptyDirectory();
    }
}
