package io.cglet.agent.policy.adjust;

import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * Decides how much memory to take from one container. The kernel frees what was used longest ago first, so the first
 * stall shows that the cold memory has gone. After that it tries again ever more rarely.
 */
public final class ReclaimPace {
    public static final Duration INTERVAL = Duration.ofSeconds(2);

    private static final double STEP_SHARE = 0.02;
    private static final long LEAST_STEP_BYTES = 1 << 20;
    private static final long LEAST_LEFT_BYTES = 8 << 20;
    private static final double STALLED_SHARE = 0.001;
    private static final long PAGE_BYTES = 4096;
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(30);
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(30);

    /** A workload may take a while to miss what was taken, so only this many good steps show that it had cold memory. */
    private static final int CONVINCING_STEPS = 5;

    private Duration pause = FIRST_PAUSE;
    private int goodSteps;
    private Moment nextAt;

    /** A container that has just started has nothing cold. */
    public ReclaimPace(Moment startedAt) {
        nextAt = startedAt.plus(INTERVAL.multipliedBy(CONVINCING_STEPS));
    }

    /** When to take the reading that the next step is judged from. */
    public Moment nextAt() {
        return nextAt;
    }

    /**
     * The bytes to reclaim now. After zero there is a pause.
     *
     * @param since what it did after the last step
     * @param lastFreed whether that step freed anything, or there was none
     */
    public long step(Activity since, boolean lastFreed, Moment now) {
        long usedBytes = since.heldBytes() + since.cacheBytes();
        long bytes = Math.max(LEAST_STEP_BYTES, (long) (STEP_SHARE * (double) usedBytes));
        boolean stalls = since.share(since.stall(Pressure.Resource.MEMORY)) > STALLED_SHARE
                || since.refaults() * PAGE_BYTES > bytes / 10;
        if (stalls || !lastFreed || usedBytes - bytes < LEAST_LEFT_BYTES) {
            pause = goodSteps >= CONVINCING_STEPS
                    ? FIRST_PAUSE
                    : Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
            goodSteps = 0;
            nextAt = now.plus(pause);
            return 0;
        }
        goodSteps++;
        nextAt = now.plus(INTERVAL);
        return bytes;
    }
}
