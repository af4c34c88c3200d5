package io.cglet.cgroupfs.time;

import com.sun.jna.Native;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** The real clock. Its time since boot is the one in /proc/uptime, which keeps counting while the machine sleeps. */
public final class SystemClock implements Clock {
    private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");

    private volatile String bootId = "";

    @Override
    public Moment now() {
        return new Moment(BootTime.millis(), System.currentTimeMillis());
    }

    @Override
    public String bootId() {
        if (bootId.isEmpty()) {
            try {
                bootId = Files.readString(BOOT_ID).strip();
            } catch (IOException e) {
                throw new UncheckedIOException("cannot read " + BOOT_ID, e);
            }
        }
        return bootId;
    }

    private static final class BootTime {
        private static final int CLOCK_BOOTTIME = 7;

        static {
            Libc.bind(BootTime.class);
        }

        private static native int clock_gettime(int clock, byte[] timespec);

        static long millis() {
            ByteBuffer timespec = ByteBuffer.allocate(2 * Long.BYTES).order(ByteOrder.nativeOrder());
            try {
                Libc.call("read the boot clock", () -> clock_gettime(CLOCK_BOOTTIME, timespec.array()));
            } catch (KernelException e) {
                throw new UncheckedIOException(e);
            }
            long seconds = nextLong(timespec);
            return seconds * 1000 + nextLong(timespec) / 1_000_000;
        }

        private static long nextLong(ByteBuffer struct) {
            return Native.LONG_SIZE == Long.BYTES ? struct.getLong() : struct.getInt();
        }
    }
}
