package io.cglet.agent.pods;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.eviction.Alarm;
import io.cglet.agent.policy.eviction.EvictionMessage;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Says whether there is room for a pod that was stopped to come back. */
final class Readmission {
    private final PodTable table;
    private final Map<PodEntry, PodUse> atEviction = new HashMap<>();

    Readmission(PodTable table) {
        this.table = table;
    }

    void evicted(PodEntry entry, PodUse use) {
        atEviction.put(entry, use);
    }

    void forgetThoseNotWaiting() {
        atEviction.keySet().removeIf(entry -> !table.contains(entry) || !entry.state.comesBack());
    }

    /** Its text has no figure that moves, since each change is stored. */
    Optional<Obstacle> obstacle(PodEntry entry, Moment now) {
        Optional<String> resource =
                entry.state.ending().flatMap(EvictionMessage::signalOf).map(EvictionSignal::resource);
        return table.pressure.alarms().stream()
                .flatMap(alarm -> (resource.equals(
                                        Optional.of(alarm.rule().signal().resource()))
                                ? lackOfRoom(entry, alarm, now)
                                : otherShortage(alarm))
                        .stream())
                .findFirst()
                .map(message -> new Obstacle("Evicted", "Pod waits for room: " + message));
    }

    /** A full disk that was not its doing would not have cost it its place had it stayed, so that does not hold it. */
    private static Optional<String> otherShortage(Alarm alarm) {
        return Optional.of(alarm)
                .filter(it -> it.isDue() && it.rule().isHard() && !it.isAboutDisk())
                .map(it -> until(it, it.margin().target()));
    }

    /**
     * One eviction may have been an accident, so room for its request is enough. After a second it needs room for all
     * that it had. A pod that outgrows any node never has that, and is tried again when the condition is over.
     */
    private Optional<String> lackOfRoom(PodEntry entry, Alarm alarm, Moment now) {
        Optional<PodUse> had = Optional.ofNullable(atEviction.get(entry));
        boolean first = entry.state.wish().evictions() <= 1;
        long held = had.map(PodUse::held).orElse(0L);
        Margin margin = alarm.margin();
        long enough = margin.target()
                + margin.material()
                + (first ? had.map(PodUse::requested).orElse(0L) : held);
        if (alarm.isAboutDisk()
                && first
                && had.map(it -> it.staying() < margin.material()).orElse(true)) {
            // Its files went with it, and others' may keep the disk past its threshold for months.
            enough = Math.min(enough, margin.material() + 2 * held);
        }
        Duration transition = table.policy.config().eviction().transition();
        return margin.level().available() >= enough || !(alarm.isDue() || alarm.showsPressure(transition, now))
                ? Optional.empty()
                : Optional.of(until(alarm, enough) + ", or the condition is over");
    }

    private static String until(Alarm alarm, long available) {
        EvictionSignal signal = alarm.rule().signal();
        return "the node has " + NodeCondition.of(signal) + ", and the pod starts once " + signal + " is "
                + Ranking.amount(signal.resource(), available) + " or more";
    }
}
