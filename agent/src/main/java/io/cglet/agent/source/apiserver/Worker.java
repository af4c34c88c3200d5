package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** One thread, for work that is due now or later. */
public interface Worker extends Executor {
    void later(Duration delay, Runnable task);

    /** Its thread ends when {@code closing} completes. */
    static Worker named(String name, CompletableFuture<?> closing) {
        ScheduledThreadPoolExecutor thread =
                new ScheduledThreadPoolExecutor(1, Threads.named(name), new ThreadPoolExecutor.DiscardPolicy());
        var unused = closing.thenRun(thread::shutdownNow);
        return (delay, task) -> {
            var unusedToo = thread.schedule(Threads.reportingFailures(task), delay.toMillis(), TimeUnit.MILLISECONDS);
        };
    }

    @Override
    default void execute(Runnable task) {
        later(Duration.ZERO, task);
    }
}
