package io.cglet.agent.resources;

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
        boolean oomKillsContainer) {}
