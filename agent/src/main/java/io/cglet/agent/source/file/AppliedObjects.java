package io.cglet.agent.source.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** What {@code cglet apply} has added. Each object is a file of its own, on the disk before the command returns. */
final class AppliedObjects {
    private static final int FORMAT = 2;

    /** How a stored object begins, which often outlasts damage further on. */
    private static final Pattern HEAD =
            Pattern.compile("\"kind\":\"(\\w+)\",\"key\":\\{\"namespace\":\"([-\\w]*)\",\"name\":\"([-.\\w]+)\"");

    private static final int HEAD_BYTES = 512;

    record Applied(String kind, NamespacedName key, Contents contents) {
        String origin() {
            return originOf(kind, key);
        }

        /** As kubectl names an object in its answers. */
        String label() {
            return kind.toLowerCase(Locale.ROOT) + "/" + key.name();
        }

        Footprint footprint() {
            return contents.footprint().plus(Footprint.ONE_SOURCE);
        }

        String deleteCommand() {
            return "cglet delete " + kind.toLowerCase(Locale.ROOT) + " " + key.name() + " -n " + key.namespace();
        }
    }

    private final Path folder;
    private final StoredFiles<Applied> files;
    private final Map<String, Applied> byOrigin = new TreeMap<>();

    private final NodeUsage usage;

    /** Those of which only the name is known, and the pods that their own state tells of. */
    private final Set<String> incomplete = new HashSet<>();

    AppliedObjects(Path folder, NodeUsage usage, StoredPods storedPods, StateWarnings warnings) throws IOException {
        this.folder = folder;
        this.usage = usage;
        this.files = new StoredFiles<>(Applied.class, FORMAT, Map.of(1, AppliedVersion1.class), warnings);
        files.forEach(folder, stored -> {
            if (usage.canLoad(stored.footprint())) {
                hold(stored);
            } else {
                holdIncomplete(new Applied(stored.kind(), stored.key(), Contents.NONE), NodeUsage.TOO_LARGE, warnings);
            }
        });
        List<Path> damaged = StoredFiles.damagedIn(folder);
        Map<Path, Applied> fromPods = new HashMap<>();
        if (!damaged.isEmpty()) {
            storedPods.byOrigin().forEach((origin, pods) -> fromPods.put(fileOf(origin), ownerOf(pods)));
        }
        for (Path file : damaged) {
            Optional.ofNullable(fromPods.get(file))
                    .or(() -> namedIn(file))
                    .ifPresentOrElse(
                            object -> holdIncomplete(object, "its stored copy is damaged", warnings),
                            () -> warnings.warn(
                                    "the stored copy of an applied object without pods is damaged, and was moved to "
                                            + StoredFiles.asideOf(file)
                                            + "; apply it again, or delete it or that file"));
        }
    }

    private static Applied ownerOf(List<DesiredPod> pods) {
        NamespacedName first = pods.get(0).pod().key();
        return pods.get(0)
                .owner()
                .map(it ->
                        new Applied(it.kind(), new NamespacedName(first.namespace(), it.name()), Contents.ofPods(pods)))
                .orElse(new Applied("Pod", first, Contents.ofPods(pods)));
    }

    private Optional<Applied> namedIn(Path damaged) {
        try (InputStream in = Files.newInputStream(StoredFiles.asideOf(damaged))) {
            return HEAD.matcher(new String(in.readNBytes(HEAD_BYTES), UTF_8))
                    .results()
                    .map(it -> new Applied(it.group(1), new NamespacedName(it.group(2), it.group(3)), Contents.NONE))
                    .filter(it -> fileOf(it.origin()).equals(damaged))
                    .findFirst();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private void holdIncomplete(Applied object, String why, StateWarnings warnings) {
        hold(object);
        incomplete.add(object.origin());
        warnings.warn("cannot use the " + object.origin() + ", since " + why + "; "
                + (object.contents().workloads().isEmpty()
                        ? "no pod is stopped because of this"
                        : "cglet keeps " + Contents.describe(List.of(object.contents())))
                + "; apply it again, or remove it with: " + object.deleteCommand());
    }

    private void hold(Applied object) {
        usage.replace(footprintOf(object.origin()), object.footprint());
        byOrigin.put(object.origin(), object);
    }

    private Footprint footprintOf(String origin) {
        return find(origin).map(Applied::footprint).orElse(Footprint.NONE);
    }

    static String originOf(String kind, NamespacedName key) {
        return "applied " + Contents.objectName(kind, key);
    }

    static List<Applied> split(Manifests manifests) {
        List<Applied> objects = new ArrayList<>();
        // These come first, so that a pod never starts without them if the agent dies in between.
        for (Policy it : manifests.policies()) {
            objects.add(new Applied(it.kind(), it.key(), new Contents(List.of(), List.of(), List.of(), List.of(it))));
        }
        for (ConfigMap it : manifests.configMaps()) {
            objects.add(new Applied("ConfigMap", it.key(), new Contents(List.of(), List.of(it), List.of(), List.of())));
        }
        for (Secret it : manifests.secrets()) {
            objects.add(new Applied("Secret", it.key(), new Contents(List.of(), List.of(), List.of(it), List.of())));
        }
        for (Workload workload : manifests.workloads()) {
            String kind = workload.kind().toString();
            List<Workload> held = List.of(workload.from(originOf(kind, workload.key())));
            objects.add(new Applied(kind, workload.key(), new Contents(held, List.of(), List.of(), List.of())));
        }
        return objects;
    }

    Collection<Applied> all() {
        return byOrigin.values();
    }

    Optional<Applied> find(String origin) {
        return Optional.ofNullable(byOrigin.get(origin));
    }

    /** Also an object of which nothing is left but a damaged file. */
    Optional<Applied> findToDelete(String kind, NamespacedName key) {
        return find(originOf(kind, key))
                .or(() -> Optional.of(new Applied(kind, key, Contents.NONE))
                        .filter(it -> StoredFiles.isDamaged(fileOf(it.origin()))));
    }

    boolean isStored(Applied object) {
        return !incomplete.contains(object.origin()) && object.equals(byOrigin.get(object.origin()));
    }

    Set<String> unknownOrigins() {
        return incomplete;
    }

    /** Why these would exceed the node's limits in place of their present versions. */
    Optional<String> refusalOf(List<Applied> objects) {
        return usage.refusal(
                objects.stream().map(it -> footprintOf(it.origin())).reduce(Footprint.NONE, Footprint::plus),
                objects.stream().map(Applied::footprint).reduce(Footprint.NONE, Footprint::plus));
    }

    void put(Applied applied) throws IOException {
        Path file = fileOf(applied.origin());
        files.writeDurably(file, applied);
        hold(applied);
        incomplete.remove(applied.origin());
        StoredFiles.forgetDamage(file);
    }

    void remove(Applied applied) throws IOException {
        Path file = fileOf(applied.origin());
        StoredFiles.delete(file);
        usage.replace(footprintOf(applied.origin()), Footprint.NONE);
        byOrigin.remove(applied.origin());
        incomplete.remove(applied.origin());
        StoredFiles.flush(file);
    }

    private Path fileOf(String origin) {
        return folder.resolve(StoredFiles.nameFor(origin));
    }
}
