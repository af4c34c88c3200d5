package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.RuntimeDir;
import io.cglet.agent.base.StateDir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RuntimeDirTest {
    @TempDir
    Path folder;

    private StateDir state() {
        return new StateDir(folder.resolve("state"));
    }

    @AfterEach
    void remove() throws IOException {
        state().runtimeDir().remove();
    }

    @Test
    void isPrivateAndInMemoryAndTheNextAgentFindsIt() throws IOException {
        state().claim().close();
        assertThat(state().runtimeDir().find()).isEmpty();
        Path made = state().runtimeDir().create();
        Files.writeString(made.resolve("kept"), "x");

        state().claim().close();

        assertThat(Files.getFileStore(made).type()).isEqualTo("tmpfs");
        assertThat(Files.getPosixFilePermissions(made)).isEqualTo(PosixFilePermissions.fromString("rwx------"));
        assertThat(state().runtimeDir().create().resolve("kept")).hasContent("x");
        assertThat(new StateDir(folder.resolve("other")).runtimeDir().find()).isEmpty();
    }

    @Test
    void aNewStateFolderInheritsNothingFromOneThatHadItsPath() throws IOException {
        state().claim().close();
        Path made = state().runtimeDir().create();
        Folders.remove(state().path());

        state().claim().close();

        assertThat(made).doesNotExist();
    }

    @Test
    void aDiskIsNeverUsed() throws IOException {
        assumeFalse(Files.getFileStore(folder).type().equals("tmpfs"));
        RuntimeDir onDisk = new RuntimeDir(List.of(Files.createDirectory(folder.resolve("run"))));

        assertThatThrownBy(onDisk::create).hasMessageContaining("finds no tmpfs");
    }
}
