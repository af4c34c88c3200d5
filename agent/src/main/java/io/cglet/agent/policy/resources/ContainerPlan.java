package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The numbers for one container.
 *
 * @param limits its own, without any that it inherits from the pod
 * @param oomKillsContainer whether an OOM kill takes every process; on v1 the agent has to see to that itself
 */
public record ContainerPlan(
        String name,
        Amounts requests,
        Amounts limits,
        PlannedCgroup cgroup,
        int oomScoreAdj,
        String oomScoreReason,
        boolean oomKillsContainer) {
    ContainerPlan placed(Optional<Cpuset> pin, IdSet memoryNodes, IdSet shared) {
        List<String> reasons = new ArrayList<>();
        if (pin.isPresent()) {
            reasons.add("exclusive: whole CPUs in a Guaranteed pod, under the static policy");
        } else if (!shared.isEmpty()) {
            reasons.add("shared: the CPUs that no container has to itself");
        }
        if (!memoryNodes.isEmpty()) {
            reasons.add("the NUMA nodes on which the static memory manager reserved its memory");
        }
        if (reasons.isEmpty()) {
            return this;
        }
        Cpuset cpus = pin.orElse(new Cpuset(shared, IdSet.EMPTY));
        Cpuset set = memoryNodes.isEmpty() ? cpus : new Cpuset(cpus.cpus(), memoryNodes);
        PlannedCgroup base = pin.isPresent() ? cgroup.withoutQuota("it has exclusive CPUs") : cgroup;
        return with(base.with(Setting.CPUSET, old -> old.withCpuset(set), String.join("; ", reasons)));
    }

    ContainerPlan with(PlannedCgroup next) {
        return new ContainerPlan(name, requests, limits, next, oomScoreAdj, oomScoreReason, oomKillsContainer);
    }
}
