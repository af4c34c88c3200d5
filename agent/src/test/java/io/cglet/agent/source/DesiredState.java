package io.cglet.agent.source;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A snapshot of local sources, with the pods that it stands for once every controller has made its first ones. */
public record DesiredState(SourceSnapshot snapshot) {
    public static final DesiredState EMPTY = of(List.of(), Policies.NONE);

    public static DesiredState of(Collection<Workload> workloads, Policies policies) {
        return new DesiredState(SourceSnapshot.local(
                List.copyOf(workloads), SourceSnapshot.Undecided.NONE, ConfigObjects.NONE, policies));
    }

    public Map<NamespacedName, DesiredPod> pods() {
        Map<NamespacedName, DesiredPod> pods = new LinkedHashMap<>();
        for (Workload workload : snapshot.workloads()) {
            workload.podKeys()
                    .forEach(key -> pods.putIfAbsent(
                            key,
                            new DesiredPod(
                                    workload.podNamed(key), workload.origin(), workload.owner(), Optional.empty())));
        }
        pods.keySet().removeAll(contested());
        return pods;
    }

    public Set<NamespacedName> changedSince(DesiredState before) {
        Map<NamespacedName, DesiredPod> now = pods();
        Map<NamespacedName, DesiredPod> then = before.pods();
        return Stream.concat(now.keySet().stream(), then.keySet().stream())
                .filter(key -> !Objects.equals(now.get(key), then.get(key)))
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    public Set<NamespacedName> contested() {
        return snapshot.undecided().names();
    }

    public Set<String> unknownOrigins() {
        return snapshot.undecided().origins();
    }

    public ConfigObjects objects() {
        return snapshot.objects();
    }

    public Policies policies() {
        return snapshot.policies();
    }

    public boolean hasDropped(DesiredPod pod) {
        return !pods().containsKey(pod.pod().key()) && !snapshot.undecided().covers("", pod);
    }
}
