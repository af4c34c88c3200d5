package io.cglet.cgroupfs.watch;

import com.sun.jna.Function;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.linux.Poll;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Hears who creates and deletes files anywhere on a file system; see fanotify(7). It needs root and Linux 5.9. */
public final class FileCreations {
    private static final int FAN_CLOEXEC = 0x1;
    /** With names, the kernel does not merge the events of one process in one folder. */
    private static final int FAN_REPORT_DFID_NAME = 0xc00;

    private static final int FAN_MARK_ADD = 0x1;
    private static final int FAN_MARK_FILESYSTEM = 0x100;
    private static final long FAN_CREATE = 0x100;
    private static final long FAN_DELETE = 0x200;
    private static final long FAN_ONDIR = 0x40000000;
    private static final int AT_FDCWD = -100;
    private static final int MASK_OFFSET = 8;
    private static final int PID_OFFSET = 20;
    private static final int BUFFER_BYTES = 16 << 10;

    /** Is told at once, so that it can still look up a process that is about to end. */
    public interface Listener {
        /** The change is 1 for a name that was created and -1 for one that was deleted. */
        void changed(int pid, int change);
    }

    private FileCreations() {}

    /** Blocks for the whole window. */
    public static void watch(Path folder, Duration window, Listener listener) throws KernelException {
        String attempt = "watch the file system of " + folder;
        Function init = function("fanotify_init", attempt);
        Function mark = function("fanotify_mark", attempt);
        byte[] path = Libc.cString(folder.toString());
        int number = Libc.call(attempt, () -> init.invokeInt(new Object[] {FAN_CLOEXEC | FAN_REPORT_DFID_NAME, 0}));
        try (Descriptor events = Descriptor.adopt(number, "fanotify")) {
            Object[] arguments = {
                number, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, FAN_CREATE | FAN_DELETE | FAN_ONDIR, AT_FDCWD, path
            };
            Libc.call(attempt, () -> mark.invokeInt(arguments));
            ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.nativeOrder());
            long end = System.nanoTime() + window.toNanos();
            for (long left = window.toNanos(); left > 0; left = end - System.nanoTime()) {
                if (!Poll.readable(List.of(events), Duration.ofNanos(left)).isEmpty()) {
                    tell(buffer, events.read(buffer.array()), listener);
                }
            }
        }
    }

    private static Function function(String name, String attempt) throws KernelException {
        return Libc.extension(name).orElseThrow(() -> new KernelException(Errno.EOPNOTSUPP, attempt));
    }

    /** Each event starts with its length. */
    private static void tell(ByteBuffer events, int length, Listener listener) {
        for (int at = 0; at < length; at += events.getInt(at)) {
            long mask = events.getLong(at + MASK_OFFSET);
            int change = Long.signum(mask & FAN_CREATE) - Long.signum(mask & FAN_DELETE);
            if (change != 0) {
                listener.changed(events.getInt(at + PID_OFFSET), change);
            }
        }
    }
}
