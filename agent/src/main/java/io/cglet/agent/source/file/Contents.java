package io.cglet.agent.source.file;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one file, or one applied object, adds to the node. */
record Contents(List<Workload> workloads, List<ConfigMap> configMaps, List<Secret> secrets, List<Policy> policies) {
    static final Contents NONE = ofPods(List.of());

    private static final int MOST_NAMED = 5;

    /** For a source whose own record is lost. Without their controllers, the pods stay as they are. */
    static Contents ofPods(List<DesiredPod> pods) {
        return new Contents(
                pods.stream().map(pod -> Workload.of(pod.pod(), pod.origin())).toList(),
                List.of(),
                List.of(),
                List.of());
    }

    static Contents of(Manifests manifests, String origin) {
        return new Contents(
                manifests.workloads().stream().map(it -> it.from(origin)).toList(),
                manifests.configMaps(),
                manifests.secrets(),
                manifests.policies());
    }

    Footprint footprint() {
        return Footprint.of(new Manifests(workloads, configMaps, secrets, policies, Map.of(), List.of()));
    }

    /** Why this cannot be edited into {@code next}: that changes an immutable ConfigMap or Secret. */
    Optional<String> refusalOfEdit(Contents next) {
        Stream<String> maps = configMaps.stream()
                .filter(ConfigMap::immutable)
                .filter(old ->
                        next.configMaps.stream().anyMatch(it -> it.key().equals(old.key()) && !old.hasContentOf(it)))
                .map(old -> objectName("ConfigMap", old.key()));
        Stream<String> hidden = secrets.stream()
                .filter(Secret::immutable)
                .filter(old -> next.secrets.stream().anyMatch(it -> it.key().equals(old.key()) && !old.equals(it)))
                .map(old -> objectName("Secret", old.key()));
        return Stream.concat(maps, hidden).findFirst().map(name -> name + " is immutable");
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
        return workloads.stream()
                .flatMap(it -> it.podKeys().stream())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    Set<Workload.Id> workloadIds() {
        return workloads.stream().map(Workload::id).collect(Collectors.toSet());
    }

    static String objectName(String kind, NamespacedName key) {
        return kind.toLowerCase(Locale.ROOT) + " " + key;
    }

    /** Names such as {@code pod default/web}, of which no two sources may share one. */
    List<String> objectNames() {
        List<String> names = new ArrayList<>();
        workloads.forEach(it -> names.addAll(it.objectNames()));
        configMaps.forEach(it -> names.add(objectName("ConfigMap", it.key())));
        secrets.forEach(it -> names.add(objectName("Secret", it.key())));
        policies.forEach(it -> names.add(objectName(it.kind(), it.key())));
        return names;
    }
}
