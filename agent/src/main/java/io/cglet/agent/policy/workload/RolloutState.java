package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * How far a workload that keeps replicas has got.
 *
 * @param settled the template that all replicas last had. A paused or partitioned rollout makes missing pods from it
 * @param underWay present until all replicas are of the latest revision and available
 * @param available whether enough replicas are, and since when that has been so
 */
public record RolloutState(Optional<Pod> settled, Optional<Rollout> underWay, PodState.Transition available) {
    /** {@code steps} rises whenever an old pod goes or a new one comes or turns available. It last did at {@code progressedAt}. */
    public record Rollout(String revision, int steps, Moment progressedAt, boolean timedOut) {}
}
