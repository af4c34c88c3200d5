package io.cglet.agent.base;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.ClockChanges;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The one thread that owns the agent's state. Other threads hand it tasks; after each batch it runs a pass. */
public final class EventLoop implements Executor {
    private static final Duration AFTER_FAILED_PASS = Duration.ofSeconds(1);

    public interface Pass {
        /** Does the work that is due, and says when more will be. */
        Moment run();
    }

    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
    private final Clock clock;
    private boolean stopped;
    private long waitMillis;

    public EventLoop(Clock clock) {
        this.clock = clock;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    /** Time since boot goes on while a laptop sleeps and timed waits do not, and schedules go by the wall clock. */
    public Closeable followClock(Watcher watcher) throws IOException {
        return ClockChanges.watch(watcher, () -> execute(() -> {}))::close;
    }

    /** Runs a question on the loop's thread and waits for the answer. */
    public <T> T ask(Callable<T> question) throws IOException {
        FutureTask<T> task = new FutureTask<>(question);
        execute(task);
        return Futures.get(task);
    }

    /** Runs until it is stopped, whatever a task or a pass throws. A pass that failed is tried again. */
    public void run(Pass pass, Consumer<Throwable> failures) throws InterruptedException {

        while (!stopped) {
            Runnable first = tasks.poll(waitMillis, TimeUnit.MILLISECONDS);
            if (first != null) {
                List<Runnable> batch = new ArrayList<>(List.of(first));
                tasks.drainTo(batch);
                batch.forEach(task -> guarded(task, failures));
            }
            if (!stopped) {
                waitMillis = AFTER_FAILED_PASS.toMillis();
                guarded(() -> waitMillis = pass.run().since(clock.now()).toMillis(), failures);
            }
        }
    }

    /** The JVM ends by itself when the heap is full, so the error here is that of a thread that could not be started. */
    private static void guarded(Runnable work, Consumer<Throwable> failures) {
        try {
            work.run();
        } catch (RuntimeException | OutOfMemoryError | StackOverflowError e) {
            failures.accept(e);
        }
    }

    /** Call it on the loop's thread. */
    public void stop() {
        stopped = true;
    }
}
