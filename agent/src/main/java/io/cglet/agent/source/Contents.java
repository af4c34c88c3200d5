package io.cglet.agent.source;

import io.cglet.agent.api.ConfigMap;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.api.Policy;
import io.cglet.agent.api.Secret;
import io.cglet.agent.lifecycle.DesiredPod;
import io.cglet.agent.manifest.Manifests;
import io.cglet.agent.manifest.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What one file, or one applied object, adds to the node. */
record Contents(List<DesiredPod> pods, List<ConfigMap> configMaps, List<Secret> secrets, List<Policy> policies) {
    static Contents of(Manifests manifests, String origin) {
        List<DesiredPod> pods = manifests.workloads().stream()
                .flatMap(workload -> podsOf(workload, origin).stream())
                .toList();
        return new Contents(pods, manifests.configMaps(), manifests.secrets(), manifests.policies());
    }

    static List<DesiredPod> podsOf(Workload workload, String origin) {
        Optional<DesiredPod.JobRules> job = workload.job()
                .map(limits -> new DesiredPod.JobRules(
                        limits.backoffLimit(),
                        limits.activeDeadline().stream()
                                .mapToLong(Duration::toSeconds)
                                .findFirst()));
        return workload.pods().stream()
                .map(pod -> new DesiredPod(pod, origin, job, workload.owner()))
                .toList();
    }

    Set<PodKey> podKeys() {
        return pods.stream().map(desired -> desired.pod().key()).collect(Collectors.toSet());
    }

    static String objectName(String kind, PodKey key) {
        return kind.toLowerCase(Locale.ROOT) + " " + key;
    }

    /** Names such as {@code pod default/web}, of which no two sources may share one. */
    List<String> objectNames() {
        List<String> names = new ArrayList<>();
        pods.forEach(it -> names.add(objectName("Pod", it.pod().key())));
        configMaps.forEach(it -> names.add(objectName("ConfigMap", it.key())));
        secrets.forEach(it -> names.add(objectName("Secret", it.key())));
        policies.forEach(it -> names.add(objectName(it.kind(), it.key())));
        return names;
    }
}
