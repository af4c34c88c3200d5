package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Timers;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.NotReady;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** The tries to set up one pod's volumes. The loop hears of one that takes long, and then waits for the same one again. Thread-safe. */
final class SetUpAttempts {
    private static final Duration REPORT_AFTER = Duration.ofSeconds(20);
    private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(1);
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

    private record Attempt(Pod pod, CompletableFuture<Void> work) {}

    private final Clock clock;
    private final Timers timers;
    private final Map<String, Attempt> byContainer = new HashMap<>();
    private Optional<Moment> failingSince = Optional.empty();

    SetUpAttempts(Clock clock, Timers timers) {
        this.clock = clock;
        this.timers = timers;
    }

    /** @param waitingFor names what has not been set up yet */
    synchronized CompletableFuture<Void> await(
            Pod pod, String container, Supplier<CompletableFuture<Void>> begin, Supplier<String> waitingFor) {
        byContainer.values().removeIf(it -> it.work().isDone() || !it.pod().hasSpecOf(pod));
        CompletableFuture<Void> result = byContainer
                .computeIfAbsent(container, any -> new Attempt(pod, begin.get()))
                .work()
                .copy();
        if (!result.isDone()) {
            Watch timer = timers.after(
                    REPORT_AFTER,
                    () -> result.completeExceptionally(new NotReady(
                            "ContainerCreating",
                            "FailedMount",
                            "Unable to attach or mount volumes: still waiting for " + waitingFor.get(),
                            SHORTEST_PAUSE)));
            var unused = result.whenComplete((done, failure) -> timer.close());
        }
        return result;
    }

    /** For a driver's volumes: short while they are being attached, and long once they have failed for minutes. */
    synchronized Duration pause() {
        Moment since = failingSince.orElse(clock.now());
        failingSince = Optional.of(since);
        return Collections.min(
                List.of(SHORTEST_PAUSE.plus(clock.now().since(since).dividedBy(4)), LONGEST_PAUSE));
    }

    synchronized void succeeded() {
        failingSince = Optional.empty();
    }

    /** A try from before the pod stopped is of no use to its next start. */
    synchronized void clear() {
        byContainer.clear();
    }
}
