package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.RuntimeDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What the cluster's pods refer to, so that the next agent restarts their containers while the API server is away. It
 * has Secrets and tokens, and so is kept on tmpfs: after a reboot the pods wait for the API server.
 */
final class ClusterCache {
    private static final int FORMAT = 1;

    record Stored(
            List<ConfigMap> configMaps,
            List<Secret> secrets,
            Map<String, Grants> grants,
            List<Policy> runtimeClasses) {}

    private final RuntimeDir folder;
    private final StoredFiles<Stored> files;

    ClusterCache(RuntimeDir folder, StateWarnings warnings) {
        this.folder = folder;
        this.files = new StoredFiles<>(Stored.class, FORMAT, warnings);
    }

    /** It names no pod, and so drops none. */
    SourceSnapshot load() throws IOException {
        Optional<Path> found = folder.find();
        Stored stored = (found.isEmpty()
                        ? Optional.<Stored>empty()
                        : files.read(found.get().resolve(RuntimeDir.CLUSTER_FILE)))
                .orElse(new Stored(List.of(), List.of(), Map.of(), List.of()));
        return SourceSnapshot.unread(
                SourceKind.API_SERVER,
                new ConfigObjects(
                        stored.configMaps().stream().collect(Collectors.toMap(ConfigMap::key, it -> it)),
                        stored.secrets().stream().collect(Collectors.toMap(Secret::key, it -> it)),
                        stored.grants()),
                new Policies(stored.runtimeClasses()));
    }

    void save(SourceSnapshot pods) throws IOException {
        ConfigObjects objects = pods.objects();
        files.write(
                folder.create().resolve(RuntimeDir.CLUSTER_FILE),
                new Stored(
                        List.copyOf(objects.configMaps().values()),
                        List.copyOf(objects.secrets().values()),
                        objects.grants(),
                        pods.policies().all()));
    }
}
