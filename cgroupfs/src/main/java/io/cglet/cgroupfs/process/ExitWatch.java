package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.time.Duration;
import java.util.Optional;

/** Calls back once when a process has ended: through its pidfd if there is one, otherwise by polling /proc. */
final class ExitWatch implements Watch {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

    private final Watcher watcher;
    private final ProcessId process;
    private final Optional<Descriptor> pidfd;
    private final Runnable callback;
    private Watch pending = () -> {};
    private boolean closed;

    private ExitWatch(Watcher watcher, ProcessId process, Optional<Descriptor> pidfd, Runnable callback) {
        this.watcher = watcher;
        this.process = process;
        this.pidfd = pidfd;
        this.callback = callback;
    }

    /** Takes ownership of the pidfd. */
    static Watch start(Watcher watcher, ProcessId process, Optional<Descriptor> pidfd, Runnable callback) {
        ExitWatch watch = new ExitWatch(watcher, process, pidfd, callback);
        watch.arm(Duration.ZERO);
        return watch;
    }

    private synchronized void arm(Duration pollDelay) {
        if (!closed) {
            pending = pidfd.isPresent()
                    ? watcher.onReadable(pidfd.get(), this::fire)
                    : watcher.after(pollDelay, this::poll);
        }
    }

    private void poll() {
        // Armed first, so that one failure to read /proc does not end the watch.
        arm(POLL_INTERVAL);
        if (!ProcStat.isAlive(process)) {
            fire();
        }
    }

    private void fire() {
        synchronized (this) {
            if (closed) {
                return;
            }
            close();
        }
        callback.run();
    }

    @Override
    public synchronized void close() {
        closed = true;
        pending.close();
        pidfd.ifPresent(Descriptor::close);
    }
}
