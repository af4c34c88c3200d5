package io.cglet.agent.source.file;

import static io.cglet.agent.source.file.TestSources.key;
import static io.cglet.agent.source.file.TestSources.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Folders;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Manifests on real mounts, and on a disk that is really full. */
@RealKernel
class MountsKernelTest {
    @TempDir
    Path root;

    private Path disk;
    private Path point;

    @BeforeEach
    void makeFolders() throws Exception {
        disk = Files.createDirectory(root.resolve("disk"));
        point = Files.createDirectory(root.resolve("mount point"));
    }

    @AfterEach
    void unmount() throws Exception {
        Guest.sh("umount \"$1\" || true", point);
    }

    private void mount() throws Exception {
        Guest.sh("mount --bind $1 \"$2\"", disk, point);
    }

    private TestSources follow(Path pods) throws Exception {
        return new TestSources(pods, root.resolve("state"));
    }

    @Test
    void anUnmountRemovesNothingAndTheOldFilesBelowItStartNothing() throws Exception {
        Files.writeString(point.resolve("web.yaml"), pod("web", "old"));
        Files.writeString(point.resolve("retired.yaml"), pod("retired", "x"));
        Files.writeString(disk.resolve("db.yaml"), pod("db", "x"));
        mount();
        TestSources sources = follow(point);
        DesiredState before = sources.startWith("web.yaml", pod("web", "new"));

        unmount();
        assertThat(sources.settle().pods()).isEqualTo(before.pods());
        assertThat(sources.errors).hasSize(2).allMatch(it -> it.contains(point + " is not mounted"));
        assertThat(sources.start().pods()).as("as after a reboot").isEqualTo(before.pods());

        mount();
        assertThat(sources.settle()).isEqualTo(before);
        Files.delete(point.resolve("db.yaml"));
        assertThat(sources.settle().pods()).containsOnlyKeys(key("web"));

        unmount();
        sources.settle();
        sources.catalog.giveUp(point, sources.clock.now());
        assertThat(sources.settle().pods().get(key("web")))
                .isNotEqualTo(before.pods().get(key("web")));
        assertThat(sources.start().pods()).containsOnlyKeys(key("web"), key("retired"));
    }

    @Test
    void norDoesOneAboveTheFolder() throws Exception {
        Files.createDirectory(point.resolve("pods"));
        mount();
        TestSources sources = follow(point.resolve("pods"));
        DesiredState before = sources.startWith("web.yaml", pod("web", "one"));

        unmount();
        assertThat(sources.settle()).isEqualTo(before);
        assertThat(sources.start()).isEqualTo(before);
    }

    @Test
    void norDoesOneOfTheFolderThatALinkLeadsTo() throws Exception {
        Files.writeString(point.resolve("web.yaml"), pod("web", "old"));
        mount();
        TestSources sources = follow(root.resolve("pods"));
        Path link = Files.createSymbolicLink(sources.pods.resolve("web.yaml"), point.resolve("web.yaml"));
        DesiredState before = sources.startWith("web.yaml", pod("web", "new"));

        unmount();
        assertThat(sources.settle()).isEqualTo(before);
        Files.delete(link);
        assertThat(sources.settle().pods()).isEmpty();
    }

    @Test
    void aFolderThatIsMountedLaterIsWatchedAnew() throws Exception {
        TestSources sources = follow(point);
        try (Watcher watcher = new Watcher();
                FolderWatches watches = new FolderWatches(watcher, sources.clock, () -> {})) {
            watches.follow(List.of(point), List.of());
            mount();
            watches.follow(List.of(point), List.of());
            Path file = point.resolve("web.yaml");
            Files.move(Files.createFile(point.resolve(".draft")), file, StandardCopyOption.ATOMIC_MOVE);

            Await.until(() ->
                    assertThat(watches.takeActivity().of(file)).isEqualTo(Optional.of(FileActivity.Write.RENAMED)));
        }
    }

    @Test
    void secretsOnTmpfsAreNotCopiedToTheDiskAndTheirPodsOutlastAReboot() throws Exception {
        Guest.sh("mount -t tmpfs tmpfs \"$1\"", point);
        TestSources sources = follow(point);
        String manifest = TestSources.data("Secret", "login", "hunter2") + pod("web", "one");
        sources.storeCopy("web.yaml", manifest);
        DesiredState before = sources.startWith("web.yaml", manifest);
        assertThat(Folders.list(sources.state.lastGood()))
                .singleElement()
                .satisfies(copy -> assertThat(copy).content().contains("\"contentBase64\":\"\""));

        Files.writeString(point.resolve("web.yaml"), "");
        assertThat(sources.start()).isEqualTo(before);

        unmount();
        Guest.sh("mount -t tmpfs tmpfs \"$1\"", point);
        sources.state.runtimeDir().remove();
        assertThat(before.pods().values()).noneMatch(sources.start()::hasDropped);
        assertThat(sources.rename("web.yaml", manifest)).isEqualTo(before);

        Files.delete(point.resolve("web.yaml"));
        sources.settle();
        assertThat(sources.state.runtimeDir().create()).isEmptyDirectory();
        sources.state.runtimeDir().remove();
    }

    @Test
    void aFullDiskThatCutsAFileShortAndHasNoRoomForItsCopyChangesNothing() throws Exception {
        Guest.sh("mount -t tmpfs -o size=256k tmpfs \"$1\"", point);
        TestSources sources = new TestSources(point);
        sources.startWith("web.yaml", pod("web", "one"));
        Path filler = point.resolve("filler");
        assertThatThrownBy(() -> Files.write(filler, new byte[1 << 20])).hasMessageContaining("No space");
        sources.write("web.yaml", pod("web", "two"));
        DesiredState before = sources.settle();
        assertThat(sources.errors).singleElement().asString().contains("cannot keep a copy", "No space");

        String next = pod("web", "three");
        Path file = sources.pods.resolve("web.yaml");
        String padding = "#".repeat(4095 - next.indexOf("0Mi")) + "\n";
        assertThatThrownBy(() -> Files.writeString(file, padding + next)).hasMessageContaining("No space");
        assertThat(file).content().endsWith("memory: 16");
        assertThat(sources.settle()).isEqualTo(before);

        Files.delete(filler);
        sources.settle();
        assertThat(sources.start()).isEqualTo(before);
    }
}
