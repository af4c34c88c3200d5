package io.cglet.agent.managers.volume;

import io.cglet.agent.report.metrics.VolumeUsage;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Keeps one pod's volumes from being measured again while a measurement hangs, or too soon. Thread-safe. */
final class UsageCache {
    private record Asked(CompletableFuture<Optional<VolumeUsage>> usage, Moment until) {}

    private final Map<String, Asked> latest = new HashMap<>();

    /** Nothing waits for an earlier measurement, so a volume that hangs slows down one scrape, and then has no figures. */
    synchronized CompletableFuture<Optional<VolumeUsage>> get(
            String volume, Moment now, Duration life, Supplier<CompletableFuture<Optional<VolumeUsage>>> measure) {
        Asked last = latest.get(volume);
        if (last != null) {
            Optional<VolumeUsage> known = last.usage().getNow(Optional.empty());
            if (!last.usage().isDone() || (known.isPresent() && now.isBefore(last.until()))) {
                return CompletableFuture.completedFuture(known);
            }
        }
        Asked next = new Asked(measure.get().exceptionally(failure -> Optional.empty()), now.plus(life));
        latest.put(volume, next);
        return next.usage();
    }
}
