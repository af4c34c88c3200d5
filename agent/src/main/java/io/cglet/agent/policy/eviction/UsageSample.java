package io.cglet.agent.policy.eviction;

import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.function.ToLongFunction;

/** A level and every pod's part in it, measured between two moments. */
public record UsageSample(SignalObservation level, List<PodUse> pods, Moment from, Moment to) {
    public long total(ToLongFunction<PodUse> part) {
        return pods.stream().mapToLong(part).sum();
    }

    /** Critical pods are never evicted, so they count as outside. */
    long ofPods() {
        return total(it -> it.critical() ? 0 : it.held());
    }

    long outside() {
        return level.used() - ofPods();
    }
}
