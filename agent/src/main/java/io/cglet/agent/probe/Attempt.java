package io.cglet.agent.probe;

import io.cglet.agent.state.Failures;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** One try of an action. Ending it, by a result or by cancellation, cancels whatever it still waits for. */
final class Attempt {
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

    CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    void finish(Outcome result) {
        outcome.complete(result);
    }

    void onEnd(Runnable cleanUp) {
        var unused = outcome.whenComplete((result, failure) -> cleanUp.run());
    }

    <T> void follow(CompletableFuture<T> work, Consumer<T> next) {
        onEnd(() -> work.cancel(true));
        var unused = work.thenAccept(next).exceptionally(failure -> {
            finish(Outcome.failed(Failures.describe(failure)));
            return null;
        });
    }
}
