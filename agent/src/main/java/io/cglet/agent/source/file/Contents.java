package io.cglet.agent.source.file;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.model.manifest.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What one file, or one applied object, adds to the node. */
record Contents(List<DesiredPod> pods, List<ConfigMap> configMaps, List<Secret> secrets, List<Policy> policies) {
    static final Contents NONE = ofPods(List.of());

    private static final int MOST_NAMED = 5;

    static Contents ofPods(List<DesiredPod> pods) {
        return new Contents(pods, List.of(), List.of(), List.of());
    }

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

    /** The same as that of the manifests that it was made from. */
    Footprint footprint() {
        Map<List<Object>, List<DesiredPod>> replicas = pods.stream()
                .collect(Collectors.groupingBy(it -> it.owner()
                        .map(owner -> List.<Object>of(owner, it.pod().key().namespace()))
                        .orElse(List.of(it.pod().key()))));
        return replicas.values().stream()
                .map(alike -> Footprint.ofPods(alike.get(0).pod(), alike.size()))
                .reduce(Footprint.ofObjects(configMaps, secrets, policies), Footprint::plus);
    }

    /** For a message about what stays in force. */
    static String describe(List<Contents> kept) {
        List<String> names =
                kept.stream().flatMap(it -> it.objectNames().stream()).toList();
        if (names.isEmpty()) {
            return "the pods that came from it";
        }
        return String.join(", ", names.subList(0, Math.min(names.size(), MOST_NAMED)))
                + (names.size() > MOST_NAMED ? " and " + (names.size() - MOST_NAMED) + " more" : "");
    }

    Set<NamespacedName> podKeys() {
        return pods.stream().map(desired -> desired.pod().key()).collect(Collectors.toSet());
    }

    /** One that it names, or whose replicas it has. */
    boolean hasObject(String kind, NamespacedName key) {
        String name = objectName(kind, key);
        return objectNames().contains(name)
                || pods.stream()
                        .anyMatch(it -> it.owner()
                                .map(owner -> objectName(
                                        owner.kind(),
                                        new NamespacedName(it.pod().key().namespace(), owner.name())))
                                .equals(Optional.of(name)));
    }

    static String objectName(String kind, NamespacedName key) {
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
