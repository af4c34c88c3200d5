package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Pod;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.time.Moment;
import java.util.Map;
import java.util.Optional;

/**
 * The version of a pod that has been admitted, and from which its containers start.
 *
 * @param superseded the version before, while a container started from it still has to stop by its rules
 * @param initialized whether the init containers are behind it
 * @param pins the CPUs that its containers have to themselves, by name
 */
public record Allocation(
        Pod pod, Optional<Pod> superseded, Moment startedAt, boolean initialized, Map<String, Cpuset> pins) {
    public Allocation withInitialized(boolean next) {
        return new Allocation(pod, superseded, startedAt, next, pins);
    }

    Allocation withPins(Map<String, Cpuset> next) {
        return new Allocation(pod, superseded, startedAt, initialized, Map.copyOf(next));
    }
}
