package io.cglet.cgroupfs.watch;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Epoll;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Poll;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Waits on one thread for any number of descriptors, files and deadlines. Any thread may add and close watches.
 * Callbacks run on the watcher's thread, so they must be quick; what one throws goes to that thread's handler for
 * uncaught exceptions, and watching goes on.
 */
public final class Watcher implements AutoCloseable {
    private static final int WAKE_UP = 0;
    private static final Duration FOREVER = Duration.ofDays(36_500);
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(1);

    /** For a descriptor that epoll refuses, as when the user's limit on watches is reached. */
    private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

    private final long originNanos = System.nanoTime();
    private final Map<Integer, Reader> readers = new ConcurrentHashMap<>();
    private final AtomicInteger readersMade = new AtomicInteger();
    private final NavigableSet<Timer> timers = new ConcurrentSkipListSet<>();
    private final AtomicLong timersMade = new AtomicLong();
    private final Epoll epoll;
    private final Descriptor wakeUp;
    private final Thread thread;
    private @Nullable Inotify inotify;
    private volatile boolean closed;

    public Watcher() throws KernelException {
        epoll = new Epoll();
        wakeUp = Descriptor.eventfd();
        epoll.add(wakeUp, WAKE_UP);
        thread = new Thread(this::run, "cglet-watcher");
        thread.setDaemon(true);
        thread.start();
    }

    /**
     * Calls back for as long as a read would not block, which includes the end of the input: the callback has to read
     * or to close the watch. The descriptor stays the caller's, to be closed after the watch.
     */
    public Watch onReadable(Descriptor descriptor, Runnable callback) {
        Reader reader = new Reader(descriptor, callback);
        readers.put(reader.token, reader);
        reader.arm();
        return reader;
    }

    /** Follows a file, or a folder and its direct entries. A symbolic link is resolved once, now. */
    public synchronized Watch onChange(Path fileOrDirectory, Consumer<FileChange> callback) throws KernelException {
        if (closed) {
            return () -> {};
        }
        if (inotify == null) {
            Inotify created = new Inotify();
            onReadable(created.descriptor(), () -> deliverChanges(created));
            inotify = created;
        }
        return inotify.add(fileOrDirectory, callback);
    }

    /** Calls back once. Time that the machine spends suspended does not count. */
    public Watch after(Duration delay, Runnable callback) {
        Duration due = elapsed().plus(delay.compareTo(FOREVER) < 0 ? delay : FOREVER);
        Timer timer = new Timer(due, timersMade.incrementAndGet(), callback);
        timers.add(timer);
        wake();
        return () -> timers.remove(timer);
    }

    /** Ends every watch, and waits for a running callback unless that callback is the caller. */
    @Override
    public void close() {
        closed = true;
        wake();
        if (!onOwnThread()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void run() {
        while (!closed) {
            guarded(this::runReadable);
            runDueTimers();
        }
        synchronized (this) {
            epoll.close();
            wakeUp.close();
            if (inotify != null) {
                inotify.close();
            }
        }
    }

    private void runReadable() {
        try {
            OptionalInt token = epoll.next(untilNextTimer());
            if (token.equals(OptionalInt.of(WAKE_UP))) {
                epoll.armAgain(wakeUp, WAKE_UP);
                wakeUp.takeCount();
            } else if (token.isPresent()) {
                Optional.ofNullable(readers.get(token.getAsInt())).ifPresent(Reader::fire);
            }
        } catch (KernelException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Duration untilNextTimer() {
        return timers.stream()
                .findFirst()
                .map(timer -> timer.due().minus(elapsed()))
                .orElse(FOREVER);
    }

    private void runDueTimers() {
        Timer now = new Timer(elapsed(), Long.MAX_VALUE, () -> {});
        for (Timer timer : List.copyOf(timers.headSet(now))) {
            if (timers.remove(timer)) {
                guarded(timer.callback());
            }
        }
    }

    private void deliverChanges(Inotify source) {
        try {
            source.read().forEach(this::guarded);
        } catch (KernelException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns false if the callback threw. */
    private boolean guarded(Runnable callback) {
        try {
            if (!closed) {
                callback.run();
            }
            return true;
        } catch (RuntimeException | Error e) {
            thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
            return false;
        }
    }

    private synchronized void wake() {
        if (onOwnThread() || wakeUp.number() < 0) {
            return;
        }
        try {
            wakeUp.increment();
        } catch (KernelException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean onOwnThread() {
        return Thread.currentThread().equals(thread);
    }

    private Duration elapsed() {
        return Duration.ofNanos(System.nanoTime() - originNanos);
    }

    private record Timer(Duration due, long sequence, Runnable callback) implements Comparable<Timer> {
        @Override
        public int compareTo(Timer other) {
            int byTime = due.compareTo(other.due);
            return byTime != 0 ? byTime : Long.compare(sequence, other.sequence);
        }
    }

    /** Its changes to the epoll hold the watcher's lock, so that none follows a close and hits a number that is reused. */
    private final class Reader implements Watch {
        final int token = readersMade.incrementAndGet();
        private final Descriptor descriptor;
        private final Runnable callback;
        private boolean added;

        Reader(Descriptor descriptor, Runnable callback) {
            this.descriptor = descriptor;
            this.callback = callback;
        }

        void fire() {
            if (descriptor.number() < 0 || guarded(callback)) {
                arm();
            } else {
                // It may have failed before reading, and would then be called again at once, without end.
                after(PAUSE_AFTER_FAILURE, this::arm);
            }
        }

        void arm() {
            synchronized (Watcher.this) {
                if (closed || descriptor.number() < 0 || !readers.containsKey(token)) {
                    readers.remove(token);
                    return;
                }
                try {
                    if (added) {
                        epoll.armAgain(descriptor, token);
                    } else {
                        epoll.add(descriptor, token);
                        added = true;
                    }
                } catch (KernelException refused) {
                    after(POLL_INTERVAL, this::poll);
                }
            }
        }

        private void poll() {
            try {
                if (readers.containsKey(token)
                        && !Poll.readable(List.of(descriptor), Duration.ZERO).isEmpty()) {
                    fire();
                    return;
                }
            } catch (KernelException e) {
                // The next poll may succeed.
            }
            arm();
        }

        @Override
        public void close() {
            synchronized (Watcher.this) {
                try {
                    if (readers.remove(token) != null && added) {
                        epoll.remove(descriptor);
                    }
                } catch (KernelException e) {
                    // The descriptor or the watcher was closed first, and the kernel has dropped the watch by itself.
                }
            }
        }
    }
}
