package io.cglet.agent.runtime;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.PodSpec;
import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.environment.Invocation;
import io.cglet.cgroupfs.CgroupPath;

/**
 * All that a runtime needs to start one run. The cgroup exists and holds its limits.
 *
 * @param revision stands for the spec; the runtime keeps it with the run
 */
public record Launch(
        ContainerId id,
        String revision,
        PodSpec pod,
        Container spec,
        Invocation invocation,
        CgroupPath cgroup,
        int oomScoreAdj,
        NodeConfig.ContainerLogs logs) {}
