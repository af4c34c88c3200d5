package io.cglet.agent.model.config;

import io.cglet.agent.model.api.PodAnnotations;
import java.time.Duration;

/**
 * The waits between restarts. The first restart is immediate; later ones wait {@code initial}, doubling up to
 * {@code max}. A run longer than {@code reset} starts the series again.
 */
public record BackOffTiming(Duration initial, Duration max, Duration reset) {
    /** A maximum below the first wait lowers that too, as in the kubelet. */
    public BackOffTiming {
        initial = initial.compareTo(max) > 0 ? max : initial;
    }

    /** This timing with a pod's {@code cglet/backoff} laid over it. A first wait above the node's maximum raises that. */
    public BackOffTiming overriddenBy(PodAnnotations.BackOff pod) {
        Duration first = pod.initial().orElse(initial);
        return new BackOffTiming(
                first,
                pod.max().orElse(first.compareTo(max) > 0 ? first : max),
                pod.reset().orElse(reset));
    }
}
