package io.cglet.cgroupfs.time;

import java.time.Duration;
import java.time.Instant;

/**
 * A point in time read from two clocks. Deadlines and order use the time since boot, which all processes of one boot
 * share and which setting the wall clock does not move; the wall clock is only for people to read.
 */
public record Moment(long bootMillis, long epochMillis) {
    public Moment plus(Duration duration) {
        return new Moment(bootMillis + duration.toMillis(), epochMillis + duration.toMillis());
    }

    /** Negative when {@code other} is the later one. */
    public Duration since(Moment other) {
        return Duration.ofMillis(bootMillis - other.bootMillis);
    }

    public boolean isBefore(Moment other) {
        return bootMillis < other.bootMillis;
    }

    public Instant wall() {
        return Instant.ofEpochMilli(epochMillis);
    }

    public static Moment earlier(Moment a, Moment b) {
        return b.isBefore(a) ? b : a;
    }

    public static Moment later(Moment a, Moment b) {
        return a.isBefore(b) ? b : a;
    }
}
