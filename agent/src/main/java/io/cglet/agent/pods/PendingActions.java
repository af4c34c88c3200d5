package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.Step;
import io.cglet.cgroupfs.time.Moment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The hooks and probes of one pod that are under way. */
final class PendingActions {
    /** The step that began an action names it: a container has at most one of each kind at a time. */
    private final Map<Step, Pending> pending = new HashMap<>();

    private record Pending(CompletableFuture<Outcome> work, Optional<Limit> limit, Consumer<Outcome> then) {}

    /** When an action is over whatever it is doing, and what it then counts as. */
    record Limit(Moment at, Outcome outcome) {}

    void add(Step step, CompletableFuture<Outcome> work, Optional<Limit> limit, Consumer<Outcome> then) {
        pending.put(step, new Pending(work, limit, then));
    }

    /** Passes on the outcome of each action that has one or whose time is up. */
    void collect(Moment now) {
        for (Map.Entry<Step, Pending> entry : Map.copyOf(pending).entrySet()) {
            Pending action = entry.getValue();
            Optional<Outcome> outcome = Optional.ofNullable(action.work().getNow(null))
                    .or(() -> action.limit()
                            .filter(limit -> !now.isBefore(limit.at()))
                            .map(Limit::outcome));
            // An earlier outcome may have cancelled this one.
            if (outcome.isPresent() && pending.remove(entry.getKey(), action)) {
                action.work().cancel(true);
                action.then().accept(outcome.get());
            }
        }
    }

    /** Abandons the matching actions, and says whether there were any. */
    boolean cancel(Predicate<Step> which) {
        List<Step> steps = pending.keySet().stream().filter(which).toList();
        steps.forEach(
                step -> Objects.requireNonNull(pending.remove(step)).work().cancel(true));
        return !steps.isEmpty();
    }

    Optional<Moment> nextLimit() {
        return pending.values().stream()
                .flatMap(action -> action.limit().stream())
                .map(Limit::at)
                .reduce(Moment::earlier);
    }
}
