package io.cglet.agent.base;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Carries results and I/O failures between threads. */
public final class Futures {
    private Futures() {}

    public static <T> T get(Future<T> future) throws IOException {
        try {
            return future.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the agent is stopping");
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            if (e.getCause() instanceof UncheckedIOException failure) {
                throw failure.getCause();
            }
            throw new IllegalStateException(e.getCause());
        }
    }

    /** Hands the result of work done elsewhere, or its failure, to an executor. */
    public static <T> void whenDone(
            CompletableFuture<T> work, Executor executor, Consumer<T> done, Consumer<Throwable> failed) {
        var unused = work.whenComplete((result, failure) -> executor.execute(() -> {
            if (failure == null) {
                done.accept(result);
            } else {
                failed.accept(failure);
            }
        }));
    }

    /** Turns what the call itself throws into a failure of its result. */
    public static <T> CompletableFuture<T> orFailed(Supplier<CompletableFuture<T>> call) {
        try {
            return call.get();
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** {@link CompletableFuture#supplyAsync} for work that may throw a checked exception. */
    public static <T> CompletableFuture<T> submit(Executor executor, Callable<T> work) {
        CompletableFuture<T> result = new CompletableFuture<>();
        executor.execute(() -> {
            try {
                result.complete(work.call());
            } catch (Exception e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }
}
