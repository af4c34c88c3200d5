package io.cglet.agent.model.config;

import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * When the node is under pressure, and when that costs a pod.
 *
 * @param maxPodGrace the most time to stop that a soft threshold gives a pod
 * @param transition how long a condition outlasts its cause
 * @param contentionPercent the stall above which a resource is contended; one that is not listed never is
 * @param limitsStorage whether ephemeral-storage limits are enforced
 */
public record Eviction(
        List<Rule> rules,
        Duration maxPodGrace,
        Duration transition,
        Map<Pressure.Resource, Integer> contentionPercent,
        Optional<Stall> memoryStall,
        boolean limitsStorage) {
    /** The kubelet's, but for those of a store of images. */
    static final Map<EvictionSignal, Threshold> DEFAULT_HARD = Map.of(
            EvictionSignal.MEMORY, new Threshold.Amount(100L << 20),
            EvictionSignal.NODE_SPACE, new Threshold.Share(0.1f),
            EvictionSignal.NODE_INODES, new Threshold.Share(0.05f));

    static final Eviction DEFAULTS = new Eviction(
            Arrays.stream(EvictionSignal.values())
                    .filter(DEFAULT_HARD::containsKey)
                    .map(signal -> new Rule(
                            signal,
                            DEFAULT_HARD.getOrDefault(signal, Threshold.NONE),
                            Threshold.NONE,
                            Optional.empty(),
                            false))
                    .toList(),
            Duration.ZERO,
            Duration.ofMinutes(5),
            Map.of(),
            Optional.empty(),
            true);

    /**
     * One threshold.
     *
     * @param softGrace how long it must hold before a pod goes; empty for a hard one
     * @param stated false for a default
     */
    public record Rule(
            EvictionSignal signal,
            Threshold below,
            Threshold minimumReclaim,
            Optional<Duration> softGrace,
            boolean stated) {
        public boolean isHard() {
            return softGrace.isEmpty();
        }

        public Rule on(EvictionSignal other) {
            return new Rule(other, below, minimumReclaim, softGrace, stated);
        }
    }

    /** A pod goes when all work has been stalled on memory for more than this share of the time, for this long. */
    public record Stall(int percent, Duration lasting) {}

    public Threshold hard(EvictionSignal signal) {
        return rules.stream()
                .filter(rule -> rule.isHard() && rule.signal() == signal)
                .map(Rule::below)
                .findFirst()
                .orElse(Threshold.NONE);
    }
}
