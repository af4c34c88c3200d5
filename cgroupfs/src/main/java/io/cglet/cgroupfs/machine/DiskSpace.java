package io.cglet.cgroupfs.machine;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.nio.file.Path;

/** What a file system has, and what of it an ordinary user may still take. One without a fixed number of inodes has 0. */
public record DiskSpace(Bytes capacity, Bytes available, Bytes used, long inodes, long freeInodes) {
    private static final int STRUCTURE_BYTES = 256;

    /** Of the file system that holds the path. Loads native code, since Java cannot count inodes. */
    public static DiskSpace of(Path path) throws KernelException {
        // Both start with two longs, the second the block size, and go on with 64-bit counts. musl has only the latter.
        Function statvfs =
                Libc.extension("statvfs64").or(() -> Libc.extension("statvfs")).orElseThrow();
        byte[] name = Libc.cString(path.toString());
        try (Memory result = new Memory(STRUCTURE_BYTES)) {
            Libc.call("measure the disk of " + path, () -> statvfs.invokeInt(new Object[] {name, result}));
            long blockBytes = result.getNativeLong(Native.LONG_SIZE).longValue();
            long[] counts = result.getLongArray(2L * Native.LONG_SIZE, 5);
            return new DiskSpace(
                    new Bytes(counts[0] * blockBytes),
                    new Bytes(counts[2] * blockBytes),
                    new Bytes((counts[0] - counts[1]) * blockBytes),
                    counts[3],
                    counts[4]);
        }
    }
}
