package io.cglet.agent.base;

import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A pool whose threads end when idle. While it can start none, its tasks go to one spare thread that all pools share. */
final class WorkerPool extends ThreadPoolExecutor {
    private static final int IDLE_SECONDS = 10;

    /** Started with the first pool, since it is needed just when no thread can be. */
    private static final ThreadPoolExecutor SPARE =
            new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Threads.named("spare"));

    static {
        SPARE.prestartCoreThread();
    }

    private final AtomicInteger onSpare = new AtomicInteger();

    WorkerPool(int size, ThreadFactory threads) {
        super(size, size, IDLE_SECONDS, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), threads);
        allowCoreThreadTimeOut(true);
    }

    @Override
    public void execute(Runnable task) {
        // Callers of a pool of one rely on its order, so no task may overtake those that wait for the spare thread.
        if (getMaximumPoolSize() == 1 && onSpare.get() > 0) {
            executeOnSpare(task);
            return;
        }
        try {
            super.execute(task);
        } catch (OutOfMemoryError noThread) {
            remove(task);
            executeOnSpare(task);
        }
    }

    private void executeOnSpare(Runnable task) {
        onSpare.incrementAndGet();
        SPARE.execute(() -> {
            try {
                Threads.reportingFailures(task).run();
            } finally {
                onSpare.decrementAndGet();
            }
        });
    }
}
