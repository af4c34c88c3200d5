package io.cglet.agent.policy.adjust;

import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/**
 * Decides how much memory to take from one container, within a budget of stall.
 *
 * <p>A page that comes straight back is no sign that nothing is cold: the kernel takes pages in the order in which they
 * became active, however often they are read since. So a round goes on until all the memory has had its turn for no gain.
 */
public final class ReclaimPace {
    public static final Duration INTERVAL = Duration.ofSeconds(2);

    private static final double STEP_SHARE = 0.04;
    private static final long LEAST_STEP_BYTES = 1 << 20;
    private static final long MOST_STEP_BYTES = 64 << 20;
    private static final long LEAST_LEFT_BYTES = 8 << 20;

    /** Of the time. After a step that costs more, the next waits until the average is back at this. */
    private static final double STALL_BUDGET = 0.005;

    private static final double MOST_DEBT_SECONDS = 0.25;
    private static final Duration WARM_UP = Duration.ofSeconds(10);
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(30);
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(30);

    /** A pause is at least this many times as long as the steps before it that gained nothing. */
    private static final int PAUSE_PER_FUTILE_TIME = 10;

    private Duration pause = FIRST_PAUSE;
    private Moment nextAt;

    // Of the present round.
    private OptionalLong startBytes = OptionalLong.empty();
    private long lowestBytes;
    private long takenSinceLowestBytes;
    private Moment lowestAt;
    private double debtSeconds;

    /** What to do now: take some bytes, which may be none, or end the round, in which it has shrunk by that many. */
    public record Step(long bytes, boolean endsRound) {}

    /** A container that has just started has nothing cold. */
    public ReclaimPace(Moment startedAt) {
        nextAt = startedAt.plus(WARM_UP);
        lowestAt = startedAt;
    }

    /** When to take the next reading. */
    public Moment nextAt() {
        return nextAt;
    }

    /**
     * Decides the next step.
     *
     * @param since what it did after the last one
     * @param lastFreed whether that freed anything, or there was none
     */
    public Step step(Activity since, boolean lastFreed, Moment now) {
        long usedBytes = since.heldBytes() + since.cacheBytes();
        long bytes = Math.min(MOST_STEP_BYTES, Math.max(LEAST_STEP_BYTES, (long) (STEP_SHARE * (double) usedBytes)));
        if (startBytes.isEmpty() || usedBytes < lowestBytes - bytes / 2) {
            startBytes = OptionalLong.of(startBytes.orElse(usedBytes));
            lowestBytes = usedBytes;
            lowestAt = now;
            takenSinceLowestBytes = 0;
        }
        double overBudget = since.share(since.stall(Pressure.Resource.MEMORY)) - STALL_BUDGET;
        debtSeconds =
                Math.max(0, debtSeconds + overBudget * (double) since.span().toMillis() / 1000);
        if (!lastFreed
                || debtSeconds > MOST_DEBT_SECONDS
                || takenSinceLowestBytes > usedBytes
                || usedBytes - bytes < LEAST_LEFT_BYTES) {
            return endRound(Math.max(0, startBytes.getAsLong() - usedBytes), bytes, now);
        }
        nextAt = now.plus(INTERVAL);
        long taken = debtSeconds > 0 ? 0 : bytes;
        takenSinceLowestBytes += taken;
        return new Step(taken, false);
    }

    private Step endRound(long gainedBytes, long stepBytes, Moment now) {
        pause = gainedBytes > 2 * stepBytes
                ? FIRST_PAUSE
                : Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
        nextAt = now.plus(Collections.max(List.of(pause, now.since(lowestAt).multipliedBy(PAUSE_PER_FUTILE_TIME))));
        startBytes = OptionalLong.empty();
        debtSeconds = 0;
        return new Step(gainedBytes, true);
    }
}
