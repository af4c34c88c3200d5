package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;

/** Tells whether a device holds nothing. Only reading all of it can: a program with a raw device may write anywhere. */
final class Zeros {
    private static final int CHUNK_BYTES = 256 << 10;
    private static final long STEP_BYTES = 256L << 20;

    private Zeros() {}

    /** Whether they fill the device, and no other program has claimed its start meanwhile. */
    static boolean fill(Path device, Mounter.Progress progress) throws IOException {
        byte[] zeros = new byte[CHUNK_BYTES];
        byte[] chunk = new byte[CHUNK_BYTES];
        try (FileChannel channel = FileChannel.open(device)) {
            long size = channel.size();
            for (long from = 0; from < size; from += STEP_BYTES) {
                if (from > 0) {
                    progress.read(new Bytes(from), new Bytes(size));
                }
                if (!fill(channel, from, Math.min(size, from + STEP_BYTES), chunk, zeros)
                        || !fill(channel, 0, Math.min(size, CHUNK_BYTES), chunk, zeros)) {
                    return false;
                }
            }
            if (size == 0) {
                throw new IOException(device + " has no size");
            }
            return true;
        }
    }

    private static boolean fill(FileChannel channel, long from, long to, byte[] chunk, byte[] zeros)
            throws IOException {
        long position = from;
        while (position < to) {
            int length = channel.read(ByteBuffer.wrap(chunk), position);
            if (length <= 0 || !Arrays.equals(chunk, 0, length, zeros, 0, length)) {
                return false;
            }
            position += length;
        }
        return true;
    }
}
