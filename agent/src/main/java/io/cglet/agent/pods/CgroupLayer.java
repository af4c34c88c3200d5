package io.cglet.agent.pods;

import io.cglet.agent.policy.resources.PodPlan;

/** Changes a pod's cgroup values, on top of those from its manifest and from earlier layers. Each change has its reason. */
public interface CgroupLayer {
    /** Whoever changes the result wakes the pod. */
    PodPlan apply(PodEntry entry, PodPlan below);
}
