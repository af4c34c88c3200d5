package io.cglet.agent.base;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Lets a step of a {@link CompletableFuture} do I/O. */
public final class Io {
    public interface Supplier<T> {
        T get() throws IOException;
    }

    public interface Task {
        void run() throws IOException;
    }

    private Io() {}

    public static <T> T get(Supplier<T> work) {
        try {
            return work.get();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void run(Task work) {
        try {
            work.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Begins each once the one before has succeeded. */
    public static <T> CompletableFuture<Void> inSequence(Collection<T> items, Function<T, CompletableFuture<?>> step) {
        CompletableFuture<Void> all = CompletableFuture.completedFuture(null);
        for (T item : items) {
            all = all.thenCompose(before -> step.apply(item)).thenRun(() -> {});
        }
        return all;
    }
}
