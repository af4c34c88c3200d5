package io.cglet.agent.policy.lifecycle;

import io.cglet.cgroupfs.time.Moment;
import java.util.Map;
import java.util.Set;

/**
 * What the planner needs to know of a pod beyond its stored state.
 *
 * @param containerCgroups the containers that have a cgroup, whether or not they still run
 * @param retryAt when to try again to start the containers that could not be started
 * @param preparing the containers whose sandbox, volumes or image are on their way
 */
public record Observed(
        boolean hasCgroup,
        boolean hasSandbox,
        Set<String> preparing,
        Set<String> containerCgroups,
        Map<String, Moment> retryAt,
        Map<ProbeRun.Key, ProbeRun> probes) {}
