package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Futures;
import io.cglet.agent.report.metrics.VolumeUsage;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Measures one volume, never twice at once. One that is slow or hangs holds up one scrape, and not the next. Thread-safe. */
final class UsageCache {
    private static final Duration SLOW = Duration.ofSeconds(1);

    /** How long the last figures stand in for a measurement that has not ended. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    private final Clock clock;
    private Optional<VolumeUsage> known = Optional.empty();
    private Moment askedAt;
    private boolean isMeasuring;
    private boolean wasSlow;

    UsageCache(Clock clock) {
        this.clock = clock;
        this.askedAt = clock.now();
    }

    /** Figures that are younger than {@code life} are not measured again. */
    synchronized CompletableFuture<Optional<VolumeUsage>> get(
            Duration life, Supplier<CompletableFuture<Optional<VolumeUsage>>> measure) {
        Moment now = clock.now();
        if (!isMeasuring && (known.isEmpty() || !now.isBefore(askedAt.plus(life)))) {
            isMeasuring = true;
            askedAt = now;
            var next = Futures.orFailed(measure)
                    .exceptionally(failure -> Optional.empty())
                    .thenApply(this::measured);
            if (!wasSlow) {
                return next;
            }
        }
        return CompletableFuture.completedFuture(
                known.filter(any -> !isMeasuring || now.isBefore(askedAt.plus(LONGEST_WAIT))));
    }

    private synchronized Optional<VolumeUsage> measured(Optional<VolumeUsage> usage) {
        known = usage;
        isMeasuring = false;
        wasSlow = !clock.now().isBefore(askedAt.plus(SLOW));
        return usage;
    }
}
