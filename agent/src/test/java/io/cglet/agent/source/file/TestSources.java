package io.cglet.agent.source.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Real files and a real state folder, scanned by hand under a manual clock. */
public final class TestSources {
    final ManualClock clock;
    final ManifestReader reader = new ManifestReader(true);
    final List<String> errors = new ArrayList<>();
    final List<PersistentVolumeClaim> boundClaims = new ArrayList<>();
    final Path pods;
    final StateDir state;
    long heapBytes = 256 << 20;
    ManifestTree tree;
    Catalog catalog;

    private TestSources(Path pods, Path stateFolder, ManualClock clock) throws IOException {
        this.clock = clock;
        this.pods = Files.createDirectories(pods);
        state = new StateDir(stateFolder);
        state.claim().close();
    }

    TestSources(Path pods, Path stateFolder) throws IOException {
        this(pods, stateFolder, new ManualClock());
    }

    public TestSources(Path root, ManualClock clock) throws IOException {
        this(root.resolve("pods"), root.resolve("state"), clock);
    }

    TestSources(Path root) throws IOException {
        this(root, new ManualClock());
    }

    static NamespacedName key(String name) {
        return new NamespacedName("default", name);
    }

    /** In block style, so that its first lines are valid by themselves. */
    static String pod(String name, String command) {
        return """
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: %s}
                spec:
                  containers:
                  - name: app
                    command: [%s]
                    resources:
                      limits:
                        memory: 160Mi
                """.formatted(name, command);
    }

    static String deployment(String name, int replicas, String containers) {
        return """
                ---
                {apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d,
                 selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [%s]}}}}
                """.formatted(name, replicas, containers);
    }

    public static String deployment(String name, int replicas) {
        return deployment(name, replicas, "{name: app, command: [x]}");
    }

    static String data(String kind, String name, String value) {
        return "---\napiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s:\n  key: %s\n"
                .formatted(kind, name, kind.equals("Secret") ? "stringData" : "data", value);
    }

    /** As a new agent does, with nothing but the state folder to go by. */
    DesiredState start() throws IOException {
        return start(() -> CheckpointFiles.podsIn(state));
    }

    public DesiredState start(StoredPods storedPods) throws IOException {
        errors.clear();
        NodeUsage usage = new NodeUsage(heapBytes);
        AppliedObjects applied = new AppliedObjects(state.applied(), usage, storedPods, errors::add);
        tree = new ManifestTree(
                List.of(pods),
                new ManifestTree.Context(
                        reader,
                        new LastGood(state.lastGood(), Optional.of(state.runtimeDir()), errors::add),
                        usage,
                        manifests ->
                                Problem.errors(manifests.problems()).lines().forEach(errors::add)));
        tree.open(clock.now(), storedPods);
        catalog = new Catalog(
                tree, applied, Map.of(), () -> List.copyOf(boundClaims), conflict -> errors.add(conflict.toString()));
        return new DesiredState(catalog.merge());
    }

    DesiredState startWith(String file, String text) throws IOException {
        Files.writeString(pods.resolve(file), text);
        return start();
    }

    /** As the loop does with each pod that it is given. */
    void storePods() throws IOException {
        CheckpointFiles files = new CheckpointFiles(state.podStates(), Runnable::run, errors::add);
        for (DesiredPod pod : new DesiredState(catalog.merge()).pods().values()) {
            PodState fresh = PodState.create("uid-" + pod.pod().key().name(), pod, pod.pod(), clock.now());
            files.save(new PodCheckpoints.Stored(clock.bootId(), fresh));
        }
    }

    /** As earlier releases did, which did not record where the file was. */
    void storeCopy(String file, String text) {
        String path = pods.resolve(file).toString();
        new LastGood(state.lastGood(), errors::add)
                .keep(new LastGood.Copy(path, text.getBytes(UTF_8), Optional.empty(), Optional.empty()), false);
    }

    DesiredState scan(FileActivity activity) {
        tree.scan(clock.now(), activity);
        return new DesiredState(catalog.merge());
    }

    public DesiredState scan() {
        return scan(FileActivity.NONE);
    }

    public Optional<Moment> nextDue() {
        return tree.nextDue();
    }

    public DesiredState remove(String file) throws IOException {
        Files.delete(pods.resolve(file));
        return scan();
    }

    /** A new agent tells from this time whether a file may still be being written. */
    public void setModified(String file, Moment at) throws IOException {
        Files.setLastModifiedTime(pods.resolve(file), FileTime.fromMillis(at.epochMillis()));
    }

    DesiredState notice(Path path, FileActivity.Write write) throws IOException {
        return scan(new FileActivity(Map.of(path.toRealPath(), write), Optional.empty()));
    }

    /** In place, as a shell's {@code >} does. */
    public DesiredState write(String file, String text) throws IOException {
        return notice(Files.writeString(pods.resolve(file), text), FileActivity.Write.CLOSED);
    }

    public DesiredState rename(String file, String text) throws IOException {
        Path draft = Files.writeString(pods.resolve(".draft"), text);
        return notice(
                Files.move(draft, pods.resolve(file), StandardCopyOption.ATOMIC_MOVE), FileActivity.Write.RENAMED);
    }

    DesiredState after(Duration time) {
        scan(FileActivity.NONE);
        clock.advance(time);
        return scan(FileActivity.NONE);
    }

    DesiredState settle() {
        return after(Duration.ofHours(1));
    }

    public List<String> apply(String text) throws IOException {
        return catalog.apply(reader.read("-", text.getBytes(UTF_8)));
    }

    public LocalSource.Deleted delete(String kind, String name) throws IOException {
        return catalog.delete(List.of(catalog.requireApplied(kind, key(name))));
    }
}
