package io.cglet.agent.source.file;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.source.DesiredState;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.mockito.Mockito;

/** A look at the entries that changed gives what a look at everything would. */
class PartialScanTest {
    private static final List<String> NAMES = List.of("a.yaml", "b.yml", "c.json", "d.yaml", ".a.yaml", "a.yaml~");

    @TempDir
    Path root;

    private final ManualClock clock = new ManualClock();
    private final Map<Path, Consumer<FileChange>> notices = new HashMap<>();
    private Path pods;

    @BeforeEach
    void makeFolder() throws IOException {
        root = root.toRealPath();
        pods = Files.createDirectory(root.resolve("pods"));
    }

    private TestSources open(String name) throws IOException {
        TestSources sources = new TestSources(pods, root.resolve(name));
        sources.start();
        return sources;
    }

    @Test
    void whateverHappensInAFolder() throws IOException {
        Random random = new Random(8);
        TestSources whole = open("whole");
        TestSources partial = open("partial");
        DesiredState before = DesiredState.EMPTY;
        for (int step = 0; step < 300; step++) {
            Set<Path> entries = change(random);
            FileActivity.Write write = random.nextBoolean() ? FileActivity.Write.CLOSED : FileActivity.Write.RENAMED;
            FileActivity activity = new FileActivity(
                    entries.stream().collect(Collectors.toMap(it -> it, it -> write)), Optional.of(entries));
            boolean hasSettled = random.nextInt(4) == 0;
            whole.tree.scan(clock.now(), activity);
            partial.tree.scanOnly(partial.tree.plainEntries(entries).orElseThrow(), clock.now(), activity);
            if (hasSettled) {
                clock.advance(Duration.ofMillis(500 * random.nextInt(12)));
                whole.tree.scan(clock.now(), FileActivity.NONE);
                partial.tree.scanOnly(
                        partial.tree.plainEntries(Set.of()).orElseThrow(), clock.now(), FileActivity.NONE);
            }
            DesiredState after = new DesiredState(partial.catalog.merge());
            assertThat(after).as("step %d", step).isEqualTo(new DesiredState(whole.catalog.merge()));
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

    private static Set<NamespacedName> differences(DesiredState before, DesiredState after) {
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
    void newsOfTheFolderItselfHasEverythingScanned() throws IOException {
        FolderWatches watches = watch(List.of(pods), open("state").tree);
        assertThat(after(watches, pods, FileChange.Kind.MOVED_IN, "a.yaml")).hasValue(Set.of(pods.resolve("a.yaml")));
        assertThat(after(watches, pods, FileChange.Kind.OVERFLOW, "")).isEmpty();
        assertThat(after(watches, pods, FileChange.Kind.ATTRIBUTES, "")).isEmpty();
        assertThat(after(watches, root, FileChange.Kind.MOVED_IN, "pods")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "CREATED MODIFIED, OPEN",
        "MODIFIED CLOSED_AFTER_WRITE, CLOSED",
        "MODIFIED MOVED_IN, RENAMED",
        "MOVED_IN CLOSED_AFTER_WRITE, RENAMED",
        "MOVED_IN MODIFIED CLOSED_AFTER_WRITE, CLOSED"
    })
    void aFileCountsAsRenamedOnlyIfNobodyHasWrittenToItSince(String kinds, FileActivity.Write expected)
            throws IOException {
        FolderWatches watches = watch(List.of(pods), open("state").tree);
        for (String kind : kinds.split(" ", -1)) {
            notices.get(pods).accept(new FileChange("a.yaml", FileChange.Kind.valueOf(kind)));
        }
        assertThat(watches.takeActivity().of(pods.resolve("a.yaml"))).hasValue(expected);

        clock.advance(Duration.ofSeconds(61));
        assertThat(watches.takeActivity().writes()).isEmpty();
    }

    @Test
    void withALinkAnyEntryMayHaveChangedAnother() throws IOException {
        Path link = Files.createSymbolicLink(pods.resolve("a.yaml"), Path.of("..data/a.yaml"));
        ManifestTree tree = open("state").tree;
        assertThat(tree.plainEntries(Set.of(link))).isEmpty();
        assertThat(after(watch(List.of(pods), tree), pods, FileChange.Kind.MOVED_IN, "..data"))
                .isEmpty();
    }

    @Test
    void aFileThatIsFollowedByNameIsNotJudgedByItsName() throws IOException {
        Path file = Files.writeString(pods.resolve("web.conf"), "");
        FolderWatches watches = watch(List.of(pods, file), open("state").tree);
        assertThat(after(watches, pods, FileChange.Kind.CLOSED_AFTER_WRITE, "web.conf"))
                .isEmpty();
    }

    @Test
    void theFilesOfAFolderThatHasGoneAreNotTakenForRemoved() throws IOException {
        ManifestTree tree = open("state").tree;
        assertThat(tree.plainEntries(Set.of(pods.resolve("a.yaml")))).isPresent();
        Files.delete(pods);
        assertThat(tree.plainEntries(Set.of(pods.resolve("a.yaml")))).isEmpty();
    }
}
