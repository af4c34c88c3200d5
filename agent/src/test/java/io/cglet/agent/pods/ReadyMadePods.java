package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.source.SourceSnapshot;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Hands the loop a complete snapshot at each change, with no real source in between. */
final class ReadyMadePods implements SimulatedSource.Local {
    private static final Policies WITH_QUOTA = TestNode.desire(QUOTA).policies();

    private final TestNode node;
    private final Map<NamespacedName, DesiredPod> wanted = new TreeMap<>();
    private Policies policies = Policies.NONE;

    ReadyMadePods(TestNode node) {
        this.node = node;
    }

    @Override
    public void want(String name, Optional<DesiredPod> pod) {
        wanted.compute(TestNode.key(name), (key, before) -> pod.orElse(null));
        node.publish(snapshot());
    }

    @Override
    public void setQuota(boolean inForce) {
        policies = inForce ? WITH_QUOTA : Policies.NONE;
        node.publish(snapshot());
    }

    @Override
    public SourceSnapshot start() {
        return snapshot();
    }

    private SourceSnapshot snapshot() {
        return DesiredState.of(
                        wanted.values().stream()
                                .map(it -> Workload.of(it.pod(), it.origin()))
                                .toList(),
                        policies)
                .snapshot();
    }

    @Override
    public Map<NamespacedName, Pod> expected() {
        return wanted.values().stream().map(DesiredPod::pod).collect(Collectors.toMap(Pod::key, pod -> pod));
    }
}
