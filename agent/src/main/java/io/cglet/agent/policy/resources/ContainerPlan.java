package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.Setting;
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
    ContainerPlan onCpus(Optional<Cpuset> pin, IdSet shared) {
        if (pin.isEmpty() && shared.isEmpty()) {
            return this;
        }
        Cpuset cpus = pin.orElse(new Cpuset(shared, IdSet.EMPTY));
        String why = pin.isPresent()
                ? "exclusive: whole CPUs in a Guaranteed pod, under the static policy"
                : "shared: the CPUs that no container has to itself";
        PlannedCgroup base = pin.isPresent() ? cgroup.withoutQuota("it has exclusive CPUs") : cgroup;
        return with(base.with(Setting.CPUSET, old -> old.withCpuset(cpus), why));
    }

    ContainerPlan with(PlannedCgroup next) {
        return new ContainerPlan(name, requests, limits, next, oomScoreAdj, oomScoreReason, oomKillsContainer);
    }
}
