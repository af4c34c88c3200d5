package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.agent.source.file.TestSources;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Pods from real manifest files, one workload in each, and from {@code apply}. */
final class FilePods implements SimulatedSource.Local {
    private static final String APPLIED = "b";
    private static final String DEPLOYMENT = "web";
    private static final List<String> BROKEN = List.of(
            "", "# nothing\n", "{apiVersion: v1, kind: Pod, metadata: {", "{apiVersion: v1, kind: Pod, spec: 7}");

    private final TestNode node;
    private final TestSources folder;
    private final RandomPods pods;
    private final Random random;
    private final List<String> story;
    private final Set<String> mayLoseFiles;

    /** By workload, the pods of its manifest as it is now. One whose file is broken has no entry. */
    private final Map<String, Map<NamespacedName, Pod>> saved = new TreeMap<>();

    /** By workload, when its file was last written. One without a file has no entry. */
    private final Map<String, Moment> writtenAt = new TreeMap<>();

    private final Set<String> broken = new TreeSet<>();
    private DesiredState published = DesiredState.EMPTY;
    private boolean hasQuota;

    FilePods(TestNode node, Path root, RandomPods pods, Random random, List<String> story, Set<String> mayLoseFiles)
            throws IOException {
        this.node = node;
        this.folder = new TestSources(root, node.clock);
        this.pods = pods;
        this.random = random;
        this.story = story;
        this.mayLoseFiles = mayLoseFiles;
    }

    @Override
    public SourceSnapshot start() throws IOException {
        for (Map.Entry<String, Moment> file : writtenAt.entrySet()) {
            folder.setModified(fileOf(file.getKey()), file.getValue());
        }
        take(folder.start(
                () -> node.store.load().stream().map(PodCheckpoints.Stored::pod).toList()));
        return published.snapshot();
    }

    @Override
    public void want(String name, Optional<DesiredPod> pod) throws IOException {
        boolean existed = !saved.getOrDefault(name, Map.of()).isEmpty();
        saved.put(name, pod.map(it -> Map.of(it.pod().key(), it.pod())).orElse(Map.of()));
        if (name.equals(APPLIED)) {
            setApplied("Pod", name, pod.map(pods::manifest), existed);
        } else if (pod.isPresent()) {
            save(name, pods.manifest(pod.get()));
        } else {
            remove(name);
        }
    }

    @Override
    public void setQuota(boolean inForce) throws IOException {
        setApplied("ResourceQuota", "team", Optional.of(QUOTA).filter(any -> inForce), hasQuota);
        hasQuota = inForce;
    }

    private void setApplied(String kind, String name, Optional<String> manifest, boolean existed) throws IOException {
        if (manifest.isPresent()) {
            folder.apply(manifest.get());
        } else if (existed) {
            folder.delete(kind, name);
        }
        publish(folder.scan());
    }

    @Override
    public void disturb() throws IOException {
        int choice = random.nextInt(8);
        List<String> files = List.copyOf(writtenAt.keySet());
        if (choice == 0) {
            scale(random.nextInt(3));
        } else if (choice == 1 && !files.isEmpty()) {
            String name = files.get(random.nextInt(files.size()));
            String text = BROKEN.get(random.nextInt(BROKEN.size()));
            story.add(fileOf(name) + " breaks: " + text.strip());
            saved.remove(name);
            broken.add(name);
            write(name, text);
        }
    }

    private void scale(int replicas) throws IOException {
        story.add(DEPLOYMENT + " has " + replicas + " replicas");
        String text = TestSources.deployment(DEPLOYMENT, replicas);
        Map<NamespacedName, Pod> next = podsOf(DEPLOYMENT, TestNode.desire(text));
        podsOf(DEPLOYMENT, published).keySet().stream()
                .filter(key -> !next.containsKey(key))
                .forEach(key -> mayLoseFiles.add(key.name()));
        saved.put(DEPLOYMENT, next);
        save(DEPLOYMENT, text);
    }

    private void save(String name, String text) throws IOException {
        broken.remove(name);
        write(name, text);
    }

    private void write(String name, String text) throws IOException {
        boolean inPlace = random.nextBoolean();
        story.add(inPlace ? "  saved in place" : "  saved by rename");
        writtenAt.put(name, node.clock.now());
        publish(inPlace ? folder.write(fileOf(name), text) : folder.rename(fileOf(name), text));
    }

    private void remove(String name) throws IOException {
        broken.remove(name);
        saved.put(name, Map.of());
        if (writtenAt.remove(name) != null) {
            publish(folder.remove(fileOf(name)));
        }
    }

    private static String fileOf(String workload) {
        return workload + ".yaml";
    }

    @Override
    public Optional<Moment> nextDue() {
        return folder.nextDue();
    }

    @Override
    public void runNext() {
        publish(folder.scan());
    }

    private void publish(DesiredState next) {
        boolean changed = !next.equals(published);
        take(next);
        if (changed) {
            node.publish(next.snapshot());
        }
    }

    /** A workload either stays as it was or becomes what is saved now, whichever agent reads it. */
    private void take(DesiredState next) {
        broken.forEach(name -> assertThat(podsOf(name, next))
                .as("the last good version of %s", name)
                .isEqualTo(podsOf(name, published)));
        saved.forEach((name, latest) ->
                assertThat(podsOf(name, next)).as("the version of %s", name).isIn(latest, podsOf(name, published)));
        published = next;
    }

    private static Map<NamespacedName, Pod> podsOf(String workload, DesiredState state) {
        return state.pods().values().stream()
                .filter(it -> it.owner()
                        .map(Workload.Owner::name)
                        .orElse(it.pod().key().name())
                        .equals(workload))
                .map(DesiredPod::pod)
                .collect(Collectors.toMap(Pod::key, pod -> pod));
    }

    /** A broken file stays broken, unless it never had a good version: then nobody can say which pods it means. */
    @Override
    public void heal() throws IOException {
        for (String name : List.copyOf(broken)) {
            if (podsOf(name, published).isEmpty()) {
                remove(name);
            }
        }
    }

    @Override
    public Map<NamespacedName, Pod> expected() {
        Map<NamespacedName, Pod> all = new TreeMap<>();
        saved.values().forEach(all::putAll);
        broken.forEach(name -> all.putAll(podsOf(name, published)));
        return all;
    }
}
