package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.eviction.ThresholdState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** Says whether the node has enough left for a pod that was stopped to return, given what it had when evicted. */
record Readmission(PodStore store, PodEntry entry, Optional<PodUse> had, Moment now) {
    /** Its text has no figure that moves, since each change is stored. */
    Optional<StatusReason> statusReason() {
        return store.pressure().thresholds().stream()
                .flatMap(it -> (wasEvictedFor(it) ? ownShortage(it) : otherShortage(it)).stream())
                .findFirst()
                .map(message -> new StatusReason("Evicted", "Pod waits for resources: " + message));
    }

    private boolean wasEvictedFor(ThresholdState threshold) {
        Optional<EvictionSignal> signal = entry.state().termination().flatMap(Termination::signal);
        String resource = threshold.rule().signal().resource();
        return signal.map(EvictionSignal::resource).equals(Optional.of(resource));
    }

    /** A full disk that was not its doing would not have cost it its place had it stayed, so that does not hold it. */
    private static Optional<String> otherShortage(ThresholdState threshold) {
        return Optional.of(threshold)
                .filter(it -> it.isDue() && it.rule().isHard() && !it.isAboutDisk())
                .map(it -> until(it, it.margin().target()));
    }

    /**
     * One eviction may have been an accident, so its request has to be available. After a second, all
     * that it had has to be. A pod that outgrows any node never has that, and is tried again when the condition is over.
     */
    private Optional<String> ownShortage(ThresholdState threshold) {

        boolean first = entry.desired().evictions() <= 1;
        long held = had.map(PodUse::held).orElse(0L);
        Margin margin = threshold.margin();
        long needed = first ? had.map(PodUse::requested).orElse(0L) : held;
        long enough = margin.target() + margin.material() + needed;
        boolean leftLittle = had.map(it -> it.staying() < margin.material()).orElse(true);
        if (threshold.isAboutDisk() && first && leftLittle) {
            // Its files went with it, and others' may keep the disk past its threshold for months.
            enough = Math.min(enough, margin.material() + 2 * held);
        }
        Duration transition = store.config().eviction().transition();
        return margin.level().available() >= enough || !(threshold.isDue() || threshold.showsPressure(transition, now))
                ? Optional.empty()
                : Optional.of(until(threshold, enough) + ", or the condition is over");
    }

    private static String until(ThresholdState threshold, long available) {
        EvictionSignal signal = threshold.rule().signal();
        return "the node has " + NodeCondition.of(signal) + ", and the pod starts once " + signal + " is "
                + Ranking.amount(signal.resource(), available) + " or more";
    }
}
