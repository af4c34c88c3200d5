package io.cglet.agent.managers.cgroup;

import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.targets.Target;
import io.cglet.cgroupfs.CgroupPath;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds what a policy may select. */
public interface TargetFinder {
    /** Those of these kinds that have a cgroup now. It reports changes among them until the next call. */
    List<Target> find(Set<ResourcePolicy.TargetKind> kinds, NodeConfig config);

    /** Whether a container runtime is still at work in the cgroup, and so may not have written its limits yet. */
    boolean isStarting(CgroupPath cgroup);

    /** How long after the boot its oldest process started. */
    Optional<Duration> oldestStart(CgroupPath cgroup);
}
