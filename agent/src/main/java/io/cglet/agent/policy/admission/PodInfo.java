package io.cglet.agent.policy.admission;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.cgroupfs.Cpuset;
import java.util.Map;
import java.util.Optional;

/**
 * A pod that is on the node, or wants to be.
 *
 * @param pins the CPUs that its containers have to themselves, by name
 * @param raisedLimits how far adjustments have taken its limits beyond its spec for now
 */
public record PodInfo(
        Pod pod, PodPlan plan, Optional<Workload.Owner> owner, Map<String, Cpuset> pins, Amounts raisedLimits) {
    public PodInfo(Pod pod, PodPlan plan, Optional<Workload.Owner> owner, Map<String, Cpuset> pins) {
        this(pod, plan, owner, pins, Amounts.NONE);
    }

    public int priority() {
        return pod.spec().priority();
    }

    PodInfo withPins(Map<String, Cpuset> next) {
        return new PodInfo(pod, plan, owner, next, raisedLimits);
    }
}
