package io.cglet.agent.base;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Runs asynchronous pieces of work one after another, in the order in which they were submitted. Thread-safe. */
public final class SerialQueue {
    private final Executor executor;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(null);

    public SerialQueue(Executor executor) {
        this.executor = executor;
    }

    /** The result completes after the work has stopped counting for {@link #isBusy}. */
    public synchronized <T> CompletableFuture<T> submit(Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> result = last.handle((before, failure) -> work).thenComposeAsync(Supplier::get, executor);
        last = result;
        return result.copy();
    }

    public synchronized boolean isBusy() {
        return !last.isDone();
    }
}
