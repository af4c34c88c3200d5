package io.cglet.agent.policy.lifecycle;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The version of a pod that has been admitted, and from which its containers start.
 *
 * @param superseded the version before, while a container started from it still has to stop by its rules
 * @param initialized whether the init containers are behind it
 * @param pins the CPUs that its containers have to themselves, by name
 * @param blocks see {@link Assignment}
 */
public record Allocation(
        Pod pod,
        Optional<Pod> superseded,
        Moment startedAt,
        boolean initialized,
        Map<String, Cpuset> pins,
        @JsonInclude(JsonInclude.Include.NON_ABSENT) Optional<List<Adjustment>> adjustments,
        @JsonInclude(JsonInclude.Include.NON_ABSENT) Optional<Map<String, List<NumaBlock>>> blocks) {
    public Allocation withInitialized(boolean next) {
        return new Allocation(pod, superseded, startedAt, next, pins, adjustments, blocks);
    }

    Allocation withAssignment(Assignment next) {
        return new Allocation(
                pod,
                superseded,
                startedAt,
                initialized,
                next.pins(),
                adjustments,
                Optional.of(next.blocks()).filter(it -> !it.isEmpty()));
    }

    Allocation withAdjustments(List<Adjustment> next) {
        return new Allocation(
                pod,
                superseded,
                startedAt,
                initialized,
                pins,
                Optional.of(List.copyOf(next)).filter(it -> !it.isEmpty()),
                blocks);
    }
}
