package io.cglet.agent.policy.adjust;

import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Decides one run's memory limit from the memory that it holds, which is all but its page cache. */
public final class MemoryCeiling {
    private static final long MI = 1 << 20;

    /** Of {@code memory.high}. The rest is for the pages of its programs, which reclaim would otherwise take first. */
    private static final double NEAR = 0.85;

    /** A limit that is this much above what is held is not {@link #isNear near}, so no change calls for the next. */
    private static final double MARGIN = 1.5;

    private static final double WORTH_LOWERING = 0.8;
    private static final Duration FIRST_WAIT = Duration.ofMinutes(1);
    private static final Duration LONGEST_WAIT = Duration.ofHours(1);

    private Duration wait = FIRST_WAIT;
    private Moment watchedSince;
    private long peakBytes;
    private boolean lowered;

    public MemoryCeiling(Moment now) {
        watchedSince = now;
    }

    public static boolean isNear(long heldBytes, long limitBytes) {
        return heldBytes >= NEAR * (double) Adjustment.MemoryHigh.below(limitBytes);
    }

    /** The limit that it should have, from {@code leastBytes} to {@code mostBytes}. */
    public long next(long limitBytes, long heldBytes, long leastBytes, long mostBytes, Moment now) {
        peakBytes = Math.max(peakBytes, heldBytes);
        if (isNear(heldBytes, limitBytes)) {
            // Memory that it gave back and needs again may be a cycle, which the limit should not follow.
            wait = lowered ? Collections.min(List.of(wait.multipliedBy(4), LONGEST_WAIT)) : wait;
            lowered = false;
            watchAnew(now);
            return Math.min(mostBytes, above(Math.max(limitBytes, heldBytes)));
        }
        if (now.isBefore(watchedSince.plus(wait))) {
            return limitBytes;
        }
        long enough = Math.max(leastBytes, above(peakBytes));
        watchAnew(now);
        boolean lowers =
                enough < limitBytes && (enough == leastBytes || enough <= WORTH_LOWERING * (double) limitBytes);
        lowered |= lowers;
        return lowers ? enough : limitBytes;
    }

    private void watchAnew(Moment now) {
        watchedSince = now;
        peakBytes = 0;
    }

    private static long above(long bytes) {
        return (long) Math.ceil((double) bytes * MARGIN / MI) * MI;
    }
}
