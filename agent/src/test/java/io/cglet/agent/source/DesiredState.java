package io.cglet.agent.source;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.workload.DesiredPods;
import io.cglet.agent.policy.workload.Workloads;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A snapshot of local sources, with the pods that it stands for. */
public record DesiredState(SourceSnapshot snapshot) {
    public static final DesiredState EMPTY = of(List.of(), Policies.NONE);

    public static DesiredState of(Collection<DesiredPod> pods, Policies policies) {
        return new DesiredState(SourceSnapshot.local(
                Workloads.behind(List.copyOf(pods)), SourceSnapshot.Undecided.NONE, ConfigObjects.NONE, policies));
    }

    private DesiredPods desiredPods() {
        return DesiredPods.NONE.next(snapshot.workloads(), contested());
    }

    public Map<NamespacedName, DesiredPod> pods() {
        return desiredPods().byName();
    }

    public Set<NamespacedName> changedSince(DesiredState before) {
        return desiredPods().changedSince(before.desiredPods());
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
