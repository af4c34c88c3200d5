package io.cglet.cgroupfs.linux;

import com.sun.jna.Function;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Tells a file from another that later takes its name. The device is left out, since its number can change at a boot.
 *
 * @param birthNanos since the epoch, or 0 where that is not recorded. ext4 gives a freed number to the very next file
 */
public record Inode(long number, long birthNanos) {
    private static final Optional<Function> STATX = Libc.extension("statx");
    private static final int AT_FDCWD = -100;
    private static final int STATX_BTIME = 0x800;

    // struct statx is the same on every architecture.
    private static final int STATX_BYTES = 256;
    private static final int BTIME_OFFSET = 80;

    /** Follows symbolic links. */
    public static Inode of(Path path) throws IOException {
        long number = (Long) Files.getAttribute(path, "unix:ino");
        byte[] answer = new byte[STATX_BYTES];
        Object[] arguments = {AT_FDCWD, Libc.cString(path.toString()), 0, STATX_BTIME, answer};
        ByteBuffer statx = ByteBuffer.wrap(answer).order(ByteOrder.nativeOrder());
        if (STATX.isEmpty() || STATX.get().invokeInt(arguments) != 0 || (statx.getInt(0) & STATX_BTIME) == 0) {
            return new Inode(number, 0);
        }
        return new Inode(
                number,
                TimeUnit.SECONDS.toNanos(statx.getLong(BTIME_OFFSET)) + statx.getInt(BTIME_OFFSET + Long.BYTES));
    }
}
