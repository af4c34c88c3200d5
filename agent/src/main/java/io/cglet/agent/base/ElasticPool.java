package io.cglet.agent.base;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;

/**
 * A small pool for work that can hang in the kernel, as on a mount whose server has gone. While tasks wait, it grows in place
 * of the threads that are stuck, and it shrinks when they return. It has no timer while a thread is free.
 */
public final class ElasticPool implements Executor {
    private final WorkerPool pool;
    private final int size;
    private final Duration stuckAfter;
    private final Clock clock;
    private final Timers timers;
    private final Map<Object, Moment> running = new HashMap<>();
    private int unfinished;
    private boolean checking;

    public ElasticPool(String name, int size, Duration stuckAfter, Clock clock, Timers timers) {
        this.pool = new WorkerPool(size, Threads.named(name));
        this.size = size;
        this.stuckAfter = stuckAfter;
        this.clock = clock;
        this.timers = timers;
    }

    @Override
    public void execute(Runnable task) {
        synchronized (this) {
            unfinished++;
            checkLater();
        }
        pool.execute(() -> {
            Object run = begin();
            try {
                task.run();
            } finally {
                end(run);
            }
        });
    }

    private synchronized Object begin() {
        Object run = new Object();
        running.put(run, clock.now());
        return run;
    }

    private synchronized void end(Object run) {
        running.remove(run);
        unfinished--;
        if (pool.getMaximumPoolSize() > size) {
            resize();
        }
    }

    private void checkLater() {
        if (!checking && unfinished > pool.getMaximumPoolSize()) {
            checking = true;
            var unused = timers.after(stuckAfter.dividedBy(4), this::check);
        }
    }

    private synchronized void check() {
        checking = false;
        resize();
    }

    /** Two threads stand in for each that is stuck, so that a long line of tasks for one dead server is soon passed. */
    private void resize() {
        Moment now = clock.now();
        int wanted = size
                + 2
                        * (int) running.values().stream()
                                .filter(since -> !now.isBefore(since.plus(stuckAfter)))
                                .count();
        try {
            pool.setMaximumPoolSize(Math.max(wanted, pool.getCorePoolSize()));
            pool.setCorePoolSize(wanted);
        } catch (OutOfMemoryError noThread) {
            // The next task tries again to start one.
        }
        pool.setMaximumPoolSize(wanted);
        checkLater();
    }
}
