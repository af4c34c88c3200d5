package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.config.BackOffTiming;
import java.time.Duration;

/**
 * Where a container is in the series of waits between its restarts.
 *
 * @param streak restarts since the series last began
 * @param failures runs that failed, for a Job's {@code backoffLimit}; a long run does not forgive these
 */
public record BackOff(int streak, int failures) {
    public static final BackOff CLEAR = new BackOff(0, 0);

    /** The wait before the next restart: none, then the initial one, doubling up to the maximum. */
    public Duration delay(BackOffTiming timing) {
        if (streak == 0) {
            return Duration.ZERO;
        }
        double doubled = Math.scalb((double) timing.initial().toMillis(), streak - 1);
        return Duration.ofMillis((long) Math.min(doubled, (double) timing.max().toMillis()));
    }

    BackOff afterRestart() {
        return new BackOff(streak + 1, failures);
    }

    BackOff after(Exit exit, BackOffTiming timing) {
        boolean ranLong = exit.finishedAt().since(exit.startedAt()).compareTo(timing.reset()) > 0;
        return new BackOff(ranLong ? 0 : streak, exit.failed() ? failures + 1 : failures);
    }
}
