package io.cglet.agent.source;

import io.cglet.agent.api.ConfigMap;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.api.Policy;
import io.cglet.agent.api.Secret;
import io.cglet.agent.lifecycle.DesiredPod;
import io.cglet.agent.manifest.Manifests;
import io.cglet.agent.manifest.Workload;
import io.cglet.agent.state.StoredFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** What {@code cglet apply} has added. Each object is a file of its own, on the disk before the command returns. */
final class AppliedObjects {
    private static final int FORMAT = 1;

    record Applied(String kind, PodKey key, Contents contents) {
        String origin() {
            return originOf(kind, key);
        }

        /** As kubectl names an object in its answers. */
        String label() {
            return kind.toLowerCase(Locale.ROOT) + "/" + key.name();
        }
    }

    private final Path folder;
    private final StoredFiles<Applied> files;
    private final Map<String, Applied> byOrigin = new TreeMap<>();

    AppliedObjects(Path folder, Consumer<String> warnings) throws IOException {
        this.folder = folder;
        this.files = new StoredFiles<>(Applied.class, FORMAT, warnings);
        files.readAll(folder).forEach(applied -> byOrigin.put(applied.origin(), applied));
    }

    static String originOf(String kind, PodKey key) {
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
            List<DesiredPod> pods = Contents.podsOf(workload, originOf(kind, workload.key()));
            objects.add(new Applied(kind, workload.key(), new Contents(pods, List.of(), List.of(), List.of())));
        }
        return objects;
    }

    Collection<Applied> all() {
        return byOrigin.values();
    }

    Optional<Applied> find(String origin) {
        return Optional.ofNullable(byOrigin.get(origin));
    }

    void put(Applied applied) throws IOException {
        Path file = fileOf(applied);
        files.write(file, applied);
        byOrigin.put(applied.origin(), applied);
        StoredFiles.flush(file);
    }

    void remove(Applied applied) throws IOException {
        Files.deleteIfExists(fileOf(applied));
        byOrigin.remove(applied.origin());
        StoredFiles.flush(fileOf(applied));
    }

    private Path fileOf(Applied applied) {
        return folder.resolve(StoredFiles.nameFor(applied.origin()));
    }
}
