package io.cglet.agent.policy.admission;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.PodPlan;
import java.util.Optional;

/**
 * A pod that is on the node, or wants to be.
 *
 * @param raisedLimits how far adjustments have taken its limits beyond its spec for now
 */
public record PodInfo(
        Pod pod, PodPlan plan, Optional<Workload.Owner> owner, Assignment assignment, Amounts raisedLimits) {
    public PodInfo(Pod pod, PodPlan plan, Optional<Workload.Owner> owner, Assignment assignment) {
        this(pod, plan, owner, assignment, Amounts.NONE);
    }

    public int priority() {
        return pod.spec().priority();
    }

    PodInfo with(Assignment next) {
        return new PodInfo(pod, plan, owner, next, raisedLimits);
    }
}
