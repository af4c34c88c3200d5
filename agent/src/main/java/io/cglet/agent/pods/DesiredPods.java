package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The pods that one source wants now, in the order in which they came. */
final class DesiredPods {
    private final Map<NamespacedName, DesiredPod> byName = new LinkedHashMap<>();
    private final Set<NamespacedName> changed = new LinkedHashSet<>();

    Optional<DesiredPod> find(NamespacedName key) {
        return Optional.ofNullable(byName.get(key));
    }

    Set<NamespacedName> names() {
        return Collections.unmodifiableSet(byName.keySet());
    }

    void put(DesiredPod pod) {
        if (!pod.equals(byName.put(pod.pod().key(), pod))) {
            changed.add(pod.pod().key());
        }
    }

    void remove(NamespacedName key) {
        if (byName.remove(key) != null) {
            changed.add(key);
        }
    }

    /** For a source whose workloads are all Pods. Of two with one name, the first has it. */
    void replaceAll(List<Workload> pods) {
        Set<NamespacedName> named = new HashSet<>();
        pods.stream()
                .filter(pod -> named.add(pod.key()))
                .forEachOrdered(pod -> put(new DesiredPod(pod.template(), pod.origin())));
        byName.keySet().stream().filter(key -> !named.contains(key)).toList().forEach(this::remove);
    }

    /** The pods that have come, gone or become different since the last call. */
    List<NamespacedName> takeChanged() {
        List<NamespacedName> keys = List.copyOf(changed);
        changed.clear();
        return keys;
    }
}
