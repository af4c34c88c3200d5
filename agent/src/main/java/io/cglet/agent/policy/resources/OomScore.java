package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ResourceRequirements;
import java.util.OptionalLong;
import java.util.function.Function;

/** A container's oom_score_adj, as in the kubelet's qos/policy.go. The higher, the sooner the kernel kills it. */
record OomScore(int adjustment, String reason) {
    private static final int PROTECTED = -997;
    private static final int FIRST_VICTIM = 1000;

    /** The scores of one pod's containers. */
    static Function<Container, OomScore> within(PodSpec spec, QosClass qos, OptionalLong nodeMemoryBytes) {
        if (spec.isNodeCritical()) {
            return container -> new OomScore(PROTECTED, "system-node-critical pods are killed last");
        }
        if (qos == QosClass.GUARANTEED) {
            return container -> new OomScore(PROTECTED, "Guaranteed pods are killed last");
        }
        if (qos == QosClass.BEST_EFFORT) {
            return container -> new OomScore(FIRST_VICTIM, "BestEffort pods are killed first");
        }
        if (nodeMemoryBytes.orElse(0) == 0) {
            return container -> new OomScore(FIRST_VICTIM - 1, "Burstable, and the node's memory is unknown");
        }
        long capacity = nodeMemoryBytes.getAsLong();
        long unclaimed = spec.resources().request(ResourceRequirements.MEMORY).value()
                - Amounts.of(spec.containerRequests()).memoryBytes();
        long share = Math.max(0, unclaimed) / Math.max(1, spec.allContainers().size());
        long smallestApp =
                spec.containers().stream().mapToLong(OomScore::request).min().orElse(0);
        return container -> {
            // A sidecar must not be killed before the containers that it serves.
            boolean raised = container.isSidecar() && smallestApp > request(container);
            long bytes = Amounts.sum(raised ? smallestApp : request(container), share);
            long score = 1000 - Amounts.scale(bytes, 1000, capacity);
            return new OomScore(
                    (int) Math.max(1000 + PROTECTED, Math.min(FIRST_VICTIM - 1, score)),
                    "1000 - 1000 x " + Amounts.memory(bytes) + " / " + Amounts.memory(capacity)
                            + " of node memory, within 3 to 999"
                            + (raised ? ", from the smallest app container's request" : "")
                            + (share > 0 ? ", with a share of the pod's request" : ""));
        };
    }

    private static long request(Container container) {
        return container.resources().request(ResourceRequirements.MEMORY).value();
    }
}
