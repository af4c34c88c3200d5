package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Io;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** Work against the API server that is done when asked for, once however often that is, and again after a failure. */
final class RetryingTask {
    private final String what;
    private final Worker worker;
    private final Outages outages;
    private final Io.Task work;
    private final Retries retries = new Retries();
    private final AtomicBoolean pending = new AtomicBoolean();

    /** Whether the wait after a failure is on. A request made during the failed try may fall due within it. */
    private boolean backingOff;

    /** {@code what} is a verb phrase, for the report of a failure. */
    RetryingTask(String what, Worker worker, Outages outages, Io.Task work) {
        this.what = what;
        this.worker = worker;
        this.outages = outages;
        this.work = work;
    }

    /** Does not cut short the wait after a failure. */
    void request(Duration delay) {
        if (pending.compareAndSet(false, true)) {
            worker.later(delay, this::run);
        }
    }

    /** Now, and then at this interval. */
    void repeat(Duration interval) {
        request(Duration.ZERO);
        worker.later(interval, () -> repeat(interval));
    }

    private void run() {
        if (backingOff) {
            return;
        }
        pending.set(false);
        try {
            work.run();
            retries.reset();
            outages.over(what);
        } catch (IOException | UncheckedIOException e) {
            backingOff = true;
            pending.set(true);
            worker.later(retries.after(e), () -> {
                backingOff = false;
                run();
            });
            outages.report(what, e);
        }
    }
}
