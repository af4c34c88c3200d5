package io.cglet.cgroupfs.oom;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/** Follows /dev/kmsg for OOM kills, from the oldest entry that the kernel still has. Thread-safe. */
final class KernelLog implements AutoCloseable {
    private static final Path DEVICE = Path.of("/dev/kmsg");

    /** A read into less than the longest entry fails. */
    private static final int ENTRY_BYTES = 8192;

    private final Descriptor device;
    private final Clock clock;
    private final Consumer<OomReport> onKill;
    private final OomReports reports = new OomReports();
    private final byte[] buffer = new byte[ENTRY_BYTES];
    private final Watch watch;

    /** Fails without CAP_SYSLOG where dmesg is restricted, and in most containers. */
    KernelLog(Watcher watcher, Clock clock, Consumer<OomReport> onKill) throws KernelException {
        this.clock = clock;
        this.onKill = onKill;
        device = Descriptor.openForReading(DEVICE);
        device.setNonBlocking();
        // The log's clock is close to the monotonic one, which is nanoTime's. They drift apart over weeks, so only
        // the entries from before now are dated by it.
        Moment now = clock.now();
        long nowMicros = System.nanoTime() / 1000;
        drain(micros -> now.plus(Duration.ofMillis(Math.min(0, micros - nowMicros) / 1000)));
        watch = watcher.onReadable(device, this::catchUp);
    }

    /** Whichever thread gets to an entry first tells of it. */
    private synchronized void catchUp() {
        if (drain(micros -> clock.now())) {
            reports.latest().ifPresent(onKill);
        }
    }

    /** Includes all that the kernel has logged by now. */
    synchronized List<OomReport> reports() {
        catchUp();
        return reports.all();
    }

    /** Says whether a kill was among the entries. */
    private synchronized boolean drain(LongFunction<Moment> timeOf) {
        boolean kill = false;
        while (device.number() >= 0) {
            try {
                int length = device.read(buffer);
                if (length == 0) {
                    device.close(); // a container's stand-in, such as /dev/null
                }
                kill |= reports.accept(new String(buffer, 0, length, UTF_8), timeOf);
            } catch (KernelException e) {
                if (e.errno() == Errno.EAGAIN) {
                    break;
                }
                // EPIPE: entries were overwritten before they were read, and the next read goes on after them.
                if (e.errno() != Errno.EPIPE) {
                    device.close();
                }
            }
        }
        return kill;
    }

    @Override
    public synchronized void close() {
        watch.close();
        device.close();
    }
}
