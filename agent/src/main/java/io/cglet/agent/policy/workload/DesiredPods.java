package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The pods that one source's workloads stand for, in the order of the workloads. Immutable. */
public final class DesiredPods {
    public static final DesiredPods NONE = new DesiredPods();

    private final Map<NamespacedName, DesiredPod> byName = new LinkedHashMap<>();

    /** A source keeps the objects that have not changed, so their pods need be neither made nor compared again. */
    private final IdentityHashMap<Workload, List<DesiredPod>> byWorkload = new IdentityHashMap<>();

    private DesiredPods() {}

    /** Of two workloads that name one pod, the first has it. None has a name that is {@code contested}. */
    public DesiredPods next(List<Workload> workloads, Set<NamespacedName> contested) {
        DesiredPods next = new DesiredPods();
        for (Workload workload : workloads) {
            List<DesiredPod> pods =
                    Objects.requireNonNullElseGet(byWorkload.get(workload), () -> Workloads.podsOf(workload));
            next.byWorkload.put(workload, pods);
            pods.forEach(pod -> next.byName.putIfAbsent(pod.pod().key(), pod));
        }
        next.byName.keySet().removeAll(contested);
        return next;
    }

    public Map<NamespacedName, DesiredPod> byName() {
        return Collections.unmodifiableMap(byName);
    }

    /** The pods that are new or different, in order, and then those that are gone. */
    public Set<NamespacedName> changedSince(DesiredPods before) {
        return Stream.concat(byName.keySet().stream(), before.byName.keySet().stream())
                .filter(key -> !Objects.equals(byName.get(key), before.byName.get(key)))
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }
}
