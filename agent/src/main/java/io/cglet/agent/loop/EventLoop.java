package io.cglet.agent.loop;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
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

/** The one thread that owns the agent's state. Other threads hand it tasks; after each batch it runs a pass. */
public final class EventLoop implements Executor {
    /** Time since boot goes on while a laptop sleeps and timed waits do not, so no wait is longer than this. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

    public interface Pass {
        /** Does the work that is due, and says when more will be. */
        Moment run();
    }

    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
    private final Clock clock;
    private boolean stopped;

    public EventLoop(Clock clock) {
        this.clock = clock;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    /** Runs a question on the loop's thread and waits for the answer. */
    public <T> T ask(Callable<T> question) throws IOException {
        FutureTask<T> task = new FutureTask<>(question);
        execute(task);
        return Waiting.get(task);
    }

    public void run(Pass pass) throws InterruptedException {
        long waitMillis = 0;
        while (!stopped) {
            Runnable first = tasks.poll(waitMillis, TimeUnit.MILLISECONDS);
            if (first != null) {
                List<Runnable> batch = new ArrayList<>(List.of(first));
                tasks.drainTo(batch);
                batch.forEach(Runnable::run);
            }
            if (!stopped) {
                waitMillis = Math.min(pass.run().since(clock.now()).toMillis(), LONGEST_WAIT.toMillis());
            }
        }
    }

    /** Call it on the loop's thread. */
    public void stop() {
        stopped = true;
    }
}
