package io.cglet.cgroupfs.time;

import com.sun.jna.Native;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Tells when the machine has resumed from sleep or its clock has been set, neither of which a timed wait notices. */
public final class ClockChanges {
    private static final int CLOCK_REALTIME = 0;
    private static final int TFD_TIMER_ABSTIME = 1;
    private static final int TFD_TIMER_CANCEL_ON_SET = 2;

    static {
        Libc.bind(ClockChanges.class);
    }

    private ClockChanges() {}

    private static native int timerfd_create(int clock, int flags);

    private static native int timerfd_settime(int fd, int flags, byte[] itimerspec, byte @Nullable [] previous);

    /** Calls back on the watcher's thread. A timer that never expires is cancelled by either, as timerfd_create(2) has it. */
    public static Watch watch(Watcher watcher, Runnable changed) throws KernelException {
        String attempt = "listen for changes of the clock";
        Descriptor timer = Descriptor.adopt(
                Libc.call(
                        attempt,
                        () -> timerfd_create(CLOCK_REALTIME, Descriptor.CLOSE_ON_EXEC | Descriptor.NON_BLOCKING)),
                "a timerfd");
        // The interval, and then the expiry, each in seconds and nanoseconds.
        ByteBuffer never = ByteBuffer.allocate(4 * Native.LONG_SIZE).order(ByteOrder.nativeOrder());
        if (Native.LONG_SIZE == Long.BYTES) {
            never.putLong(2 * Long.BYTES, Long.MAX_VALUE);
        } else {
            never.putInt(2 * Integer.BYTES, Integer.MAX_VALUE);
        }
        try {
            Libc.call(
                    attempt,
                    () -> timerfd_settime(
                            timer.number(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, never.array(), null));
        } catch (KernelException e) {
            timer.close();
            throw e;
        }
        Watch reading = watcher.onReadable(timer, () -> {
            try {
                timer.takeCount();
            } catch (KernelException cancelled) {
                // That is the notice. The next change is told without a new call.
            }
            changed.run();
        });
        return () -> {
            reading.close();
            timer.close();
        };
    }
}
