package io.cglet.agent.source.apiserver;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** The waits between tries: from 0.8 s doubling to 30 s, each up to twice as long, so that nodes do not return in step. */
final class Retries {
    private static final Duration FIRST = Duration.ofMillis(800);
    private static final Duration LONGEST = Duration.ofSeconds(15);

    private Duration next = FIRST;

    /** No shorter than the server asked for. */
    Duration after(Throwable failure) {
        Duration jittered = Duration.ofMillis(
                (long) (next.toMillis() * (1 + ThreadLocalRandom.current().nextDouble())));
        next = Collections.min(List.of(next.multipliedBy(2), LONGEST));
        return Collections.max(List.of(jittered, ApiFailure.retryAfter(failure)));
    }

    void reset() {
        next = FIRST;
    }
}
