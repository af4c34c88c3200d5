package io.cglet.agent.cluster;

import io.cglet.agent.admission.Policies;
import io.cglet.agent.api.ConfigMap;
import io.cglet.agent.api.Policy;
import io.cglet.agent.api.Secret;
import io.cglet.agent.environment.ConfigObjects;
import io.cglet.agent.environment.Grants;
import io.cglet.agent.source.ClusterPods;
import io.cglet.agent.state.StoredFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** What the cluster's pods refer to, on the disk, so that their containers restart while the API server is away. */
final class ClusterCache {
    private static final int FORMAT = 1;

    record Stored(
            List<ConfigMap> configMaps,
            List<Secret> secrets,
            Map<String, Grants> grants,
            List<Policy> runtimeClasses) {}

    private final Path file;
    private final StoredFiles<Stored> files;

    ClusterCache(Path file, Consumer<String> warnings) {
        this.file = file;
        this.files = new StoredFiles<>(Stored.class, FORMAT, warnings);
    }

    /** It names no pod, and so drops none. */
    ClusterPods load() throws IOException {
        return files.read(file)
                .map(stored -> new ClusterPods(
                        Optional.empty(),
                        Map.of(),
                        Map.of(),
                        Set.of(),
                        new ConfigObjects(
                                stored.configMaps().stream().collect(Collectors.toMap(ConfigMap::key, it -> it)),
                                stored.secrets().stream().collect(Collectors.toMap(Secret::key, it -> it)),
                                stored.grants()),
                        new Policies(stored.runtimeClasses())))
                .orElse(ClusterPods.UNKNOWN);
    }

    void save(ClusterPods pods) throws IOException {
        ConfigObjects objects = pods.objects();
        files.write(
                file,
                new Stored(
                        List.copyOf(objects.configMaps().values()),
                        List.copyOf(objects.secrets().values()),
                        objects.grants(),
                        pods.runtimeClasses().all()));
    }
}
