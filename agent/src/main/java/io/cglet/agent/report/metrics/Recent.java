package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** A result that is shared for a second, so that asking more often costs no more. Thread-safe. */
final class Recent<T> {
    private static final Duration LIFE = Duration.ofSeconds(1);

    interface Source<T> {
        T get() throws IOException;
    }

    private record Kept<T>(T value, Moment until) {}

    private final Clock clock;
    private final Source<T> source;
    private Optional<Kept<T>> kept = Optional.empty();

    Recent(Clock clock, Source<T> source) {
        this.clock = clock;
        this.source = source;
    }

    synchronized T get() throws IOException {
        if (kept.filter(it -> clock.now().isBefore(it.until())).isEmpty()) {
            T value = source.get();
            kept = Optional.of(new Kept<>(value, clock.now().plus(LIFE)));
        }
        return kept.orElseThrow().value();
    }
}
