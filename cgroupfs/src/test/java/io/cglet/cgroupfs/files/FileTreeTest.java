package io.cglet.cgroupfs.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What needs mounts is in the guest's tests of volumes. */
class FileTreeTest {
    @TempDir
    Path folder;

    private Path top;
    private Path outside;

    @BeforeEach
    void make() throws IOException {
        top = Files.createDirectory(folder.resolve("top"));
        outside = Files.createDirectory(folder.resolve("outside"));
        Files.writeString(outside.resolve("precious"), "x");
    }

    /** Puts the top that many folders down, each with two files beside it. */
    private void deepen(int levels) throws IOException {
        for (int i = 0; i < levels; i++) {
            Path next = Files.createDirectory(folder.resolve("next"));
            Files.createFile(next.resolve("a" + i));
            Files.move(top, next.resolve("d"));
            Files.createFile(next.resolve("z" + i));
            Files.move(next, top);
        }
    }

    private static int openDescriptors() {
        return Path.of("/proc/self/fd").toFile().list().length;
    }

    @Test
    void aTreeThatNoPathCanNameIsWalkedAndRemovedWithFewDescriptors() throws IOException {
        deepen(5000);
        Set<OpenFile.Id> seen = new HashSet<>();
        AtomicInteger visits = new AtomicInteger();
        int before = openDescriptors();

        FileTree.walk(top, file -> {
            seen.add(file.id());
            if (visits.incrementAndGet() % 100 == 0) {
                assertThat(openDescriptors()).isLessThan(before + 100);
            }
        });
        FileTree.remove(top);

        assertThat(seen).hasSize(15_001).hasSize(visits.get());
        assertThat(top).doesNotExist();
    }

    @Test
    void linksPipesAndNamesThatAreNoTextAreRemovedAndNothingBehindThem() throws Exception {
        String script = "mkdir \"$(printf '\\377\\n')\" && touch \"$(printf '\\377/\\376')\" && mkfifo pipe";
        assertThat(new ProcessBuilder("sh", "-c", script)
                        .directory(top.toFile())
                        .start()
                        .waitFor())
                .isZero();
        Files.createSymbolicLink(top.resolve("link"), outside);
        Path linkAsTop = Files.createSymbolicLink(folder.resolve("link"), outside);

        FileTree.remove(top);
        FileTree.remove(linkAsTop);
        FileTree.remove(folder.resolve("missing/too"));

        assertThat(folder.toFile().list()).containsExactly("outside");
        assertThat(outside.resolve("precious")).exists();
    }

    @Test
    void aFolderThatIsSwappedForALinkDuringTheWalkLeadsNowhere() throws IOException {
        Path inner = Files.createDirectory(top.resolve("inner"));
        for (String name : Set.of("a", "b", "precious")) {
            Files.createFile(inner.resolve(name));
        }
        Object mode = Files.getAttribute(outside.resolve("precious"), "unix:mode");

        FileTree.walk(top, file -> {
            if (!Files.isSymbolicLink(inner)) {
                Files.move(inner, top.resolve("moved"));
                Files.createSymbolicLink(inner, outside);
            }
            if (!file.isSymbolicLink()) {
                file.setMode(0777);
            }
        });

        assertThat(Files.getAttribute(outside.resolve("precious"), "unix:mode")).isEqualTo(mode);
        assertThat(Files.getAttribute(top.resolve("moved/precious"), "unix:mode"))
                .isEqualTo(0100777);
    }

    @Test
    void aDeepFolderThatIsMovedDuringTheWalkDoesNotLeadAboveTheTop() throws IOException {
        Path deep = Files.createDirectories(top.resolve("d/".repeat(60)));
        Files.createFile(deep.resolve("file"));
        AtomicBoolean moved = new AtomicBoolean();

        FileTree.walk(top, file -> {
            if (!moved.getAndSet(true)) {
                Files.move(deep, top.resolve("moved"));
            }
            assertThat(file.descriptor().asPath().toRealPath()).startsWith(top);
        });

        assertThat(moved).isTrue();
    }

    @Test
    void olderKernelsNameTheSameMount() throws IOException {
        for (String path : Set.of("/proc", top.toString())) {
            try (OpenFile file =
                    OpenFile.open(OpenFile.AT_FDCWD, Libc.cString(path)).orElseThrow()) {
                assertThat(file.mountFromProc()).isEqualTo(file.id().mount());
            }
        }
    }
}
