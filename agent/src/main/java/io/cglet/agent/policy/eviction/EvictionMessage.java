package io.cglet.agent.policy.eviction;

import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.lifecycle.Termination;
import java.util.Arrays;
import java.util.Optional;

/** The kubelet's first sentence for an eviction. It is stored with the pod, and so tells a later agent the resource. */
public final class EvictionMessage {
    private EvictionMessage() {}

    public static String opening(EvictionSignal signal) {
        return "The node was low on resource: " + signal.resource() + ". ";
    }

    /** The first signal of the resource for which the node evicted a pod. */
    public static Optional<EvictionSignal> signalOf(Termination termination) {
        return Arrays.stream(EvictionSignal.values())
                .filter(signal -> termination.message().orElse("").startsWith(opening(signal)))
                .findFirst();
    }
}
