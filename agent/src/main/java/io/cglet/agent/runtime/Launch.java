package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.environment.Invocation;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * All that a runtime needs to start one run.
 *
 * @param revision stands for the spec; the runtime keeps it with the run
 * @param edits whose variables are in the invocation already
 * @param cgroup the container's, which exists and holds its limits; unused by a runtime that names its own
 * @param target the run whose PID namespace an ephemeral container joins
 * @param placement for such a runtime
 */
public record Launch(
        ContainerId id,
        String revision,
        PodSpec pod,
        Container spec,
        Invocation invocation,
        ContainerEdits edits,
        CgroupPath cgroup,
        int oomScoreAdj,
        NodeConfig.ContainerLogs logs,
        CgroupSettings settings,
        Optional<RuntimeIds> target,
        Placement placement) {

    public interface Placement {
        /** Makes the cgroup that the run is about to be put in, with its limits. A failure is a {@link NotReady}. */
        CompletableFuture<Void> hold(RuntimeIds ids);
    }
}
