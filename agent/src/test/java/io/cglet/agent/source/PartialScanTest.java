package io.cglet.agent.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.api.PodKey;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.state.LastGood;
import io.cglet.agent.state.StateDir;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.mockito.Mockito;

/** A look at the entries that changed gives what a look at everything would. */
class PartialScanTest {
    private static final List<String> NAMES = List.of("a.yaml", "b.yml", "c.json", "d.yaml", ".a.yaml", "a.yaml~");

    @TempDir
    Path root;

    private final ManualClock clock = new ManualClock();
    private final Map<Path, Consumer<FileChange>> notices = new HashMap<>();
    private Path pods;

    private record Source(ManifestTree tree, Catalog catalog) {}

    @BeforeEach
    void makeFolder() throws IOException {
        root = root.toRealPath();
        pods = Files.createDirectory(root.resolve("pods"));
    }

    private Source open(String name) throws IOException {
        StateDir state = new StateDir(root.resolve(name));
        state.claim().close();
        ManifestTree tree = new ManifestTree(
                List.of(pods), new ManifestReader(true), new LastGood(state.lastGood(), warning -> {}), report -> {});
        tree.open(clock.now());
        return new Source(
                tree, new Catalog(tree, new AppliedObjects(state.applied(), warning -> {}), Map.of(), conflict -> {}));
    }

    @Test
    void whateverHappensInAFolder() throws IOException {
        Random random = new Random(8);
        Source whole = open("whole");
        Source partial = open("partial");
        DesiredState before = DesiredState.EMPTY;
        for (int step = 0; step < 300; step++) {
            Set<Path> entries = change(random);
            FileActivity activity = new FileActivity(Set.of(), entries, Optional.of(entries));
            boolean hasSettled = random.nextInt(4) == 0;
            whole.tree().scan(clock.now(), activity);
            partial.tree().scanOnly(entries, clock.now(), activity);
            if (hasSettled) {
                clock.advance(ManifestFile.SETTLE);
                whole.tree().scan(clock.now(), FileActivity.NONE);
                partial.tree().scan(clock.now(), FileActivity.NONE);
            }
            DesiredState after = partial.catalog().merge();
            assertThat(after).as("step %d", step).isEqualTo(whole.catalog().merge());
            assertThat(after.changedSince(before)).as("step %d", step).isEqualTo(differences(before, after));
            before = after;
        }
    }

    private Set<Path> change(Random random) throws IOException {
        Path file = pods.resolve(NAMES.get(random.nextInt(NAMES.size())));
        Path other = pods.resolve(NAMES.get(random.nextInt(NAMES.size())));
        if (Files.isDirectory(file) || random.nextInt(8) == 0) {
            Files.deleteIfExists(file);
        } else if (Files.notExists(file) && random.nextInt(8) == 0) {
            Files.createDirectory(file);
        } else if (Files.exists(file) && random.nextInt(5) == 0) {
            Files.move(file, other, StandardCopyOption.REPLACE_EXISTING);
            return new HashSet<>(List.of(file, other));
        } else {
            String pod =
                    "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {containers: [{name: app, command: [v%d]}]}}\n";
            Files.writeString(
                    file,
                    random.nextInt(8) == 0
                            ? "{"
                            : pod.formatted(random.nextInt(6), random.nextInt(2))
                                    + pod.formatted(6 + random.nextInt(6), 0));
        }
        return Set.of(file);
    }

    private static Set<PodKey> differences(DesiredState before, DesiredState after) {
        return Stream.concat(before.pods().keySet().stream(), after.pods().keySet().stream())
                .filter(key ->
                        !Objects.equals(before.pods().get(key), after.pods().get(key)))
                .collect(Collectors.toSet());
    }

    private FolderWatches watch(List<Path> roots, ManifestTree tree) throws IOException {
        Watcher watcher = Mockito.mock(Watcher.class, call -> {
            notices.put(call.getArgument(0), call.getArgument(1));
            return (Watch) () -> {};
        });
        FolderWatches watches = new FolderWatches(watcher, clock, () -> {});
        watches.follow(roots, tree.files());
        assertThat(watches.takeActivity().only()).as("the first scan").isEmpty();
        return watches;
    }

    private Optional<Set<Path>> after(FolderWatches watches, Path folder, FileChange.Kind kind, String name) {
        notices.get(folder).accept(new FileChange(name, kind));
        return watches.takeActivity().only();
    }

    @Test
    void newsOfTheFolderItselfOrOfAWriterThatNeverClosesHasEverythingScanned() throws IOException {
        FolderWatches watches = watch(List.of(pods), open("state").tree());
        assertThat(after(watches, pods, FileChange.Kind.MOVED_IN, "a.yaml")).hasValue(Set.of(pods.resolve("a.yaml")));
        assertThat(after(watches, pods, FileChange.Kind.OVERFLOW, "")).isEmpty();
        assertThat(after(watches, pods, FileChange.Kind.ATTRIBUTES, "")).isEmpty();
        assertThat(after(watches, root, FileChange.Kind.MOVED_IN, "pods")).isEmpty();

        assertThat(after(watches, pods, FileChange.Kind.MODIFIED, "a.yaml")).isPresent();
        clock.advance(Duration.ofSeconds(6));
        assertThat(watches.takeActivity().only()).isEmpty();
    }

    @Test
    void withALinkAnyEntryMayHaveChangedAnother() throws IOException {
        Path link = Files.createSymbolicLink(pods.resolve("a.yaml"), Path.of("..data/a.yaml"));
        ManifestTree tree = open("state").tree();
        assertThat(tree.arePlain(Set.of(link))).isFalse();
        assertThat(after(watch(List.of(pods), tree), pods, FileChange.Kind.MOVED_IN, "..data"))
                .isEmpty();
    }

    @Test
    void aFileThatIsFollowedByNameIsNotJudgedByItsName() throws IOException {
        Path file = Files.writeString(pods.resolve("web.conf"), "");
        FolderWatches watches = watch(List.of(pods, file), open("state").tree());
        assertThat(after(watches, pods, FileChange.Kind.CLOSED_AFTER_WRITE, "web.conf"))
                .isEmpty();
    }

    @Test
    void theFilesOfAFolderThatHasGoneAreNotTakenForRemoved() throws IOException {
        ManifestTree tree = open("state").tree();
        assertThat(tree.arePlain(Set.of(pods.resolve("a.yaml")))).isTrue();
        Files.delete(pods);
        assertThat(tree.arePlain(Set.of(pods.resolve("a.yaml")))).isFalse();
    }
}
