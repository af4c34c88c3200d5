package io.cglet.agent.policy.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.QosClass;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Turns a recommendation into the requests and limits that a container can safely get in place. */
public final class Autosize {
    /** A lower memory limit kills at the first peak that the history lacks, and many workloads peak once a week. */
    private static final Duration BEFORE_LOWERING_MEMORY_LIMIT = Duration.ofDays(7);

    /** One resource's request and limit. A limit of zero is none. */
    private record Size(long request, long limit) {}

    private Autosize() {}

    /**
     * Empty if that is what the manifest says.
     *
     * @param pinned whether it has CPUs of its own, whose number cannot change in place
     */
    public static Optional<Adjustment.Resize> of(
            Pod pod, Container container, Amounts requests, Amounts limits, Duration measured, boolean pinned) {
        Map<String, AdjustmentAnnotations.Bounds> asked =
                AdjustmentAnnotations.of(pod).autosize();
        Amounts ownRequests = Amounts.of(container.resources().requests());
        Amounts ownLimits = Amounts.of(container.resources().limits());
        Function<String, Size> size = resource -> {
            Size own = new Size(ownRequests.of(resource), ownLimits.of(resource));
            AdjustmentAnnotations.Bounds bounds = asked.get(resource);
            boolean cpu = resource.equals(ResourceRequirements.CPU);
            if (bounds == null || (cpu && pinned)) {
                return own;
            }
            if (QosClass.of(pod) != QosClass.GUARANTEED) {
                // A limit costs the node nothing, so there is no gain in lowering one.
                long limit = own.limit() == 0 ? 0 : Math.max(own.limit(), bounds.clamp(limits.of(resource)));
                long request = bounds.clamp(requests.of(resource));
                // With every request at its limit the pod would change its class.
                return new Size(
                        limit == 0 || request < limit ? request : Math.min(limit, Math.max(own.request(), limit - 1)),
                        limit);
            }
            boolean mayLower = cpu || measured.compareTo(BEFORE_LOWERING_MEMORY_LIMIT) >= 0;
            long both = Math.max(mayLower ? 0 : own.limit(), bounds.clamp(limits.of(resource)));
            return new Size(both, both);
        };
        Size cpu = size.apply(ResourceRequirements.CPU);
        Size memory = size.apply(ResourceRequirements.MEMORY);
        return Optional.of(new Adjustment.Resize(
                        container.name(),
                        new Amounts(cpu.request(), memory.request()),
                        new Amounts(cpu.limit(), memory.limit())))
                .filter(it -> !it.requests().equals(ownRequests) || !it.limits().equals(ownLimits));
    }
}
