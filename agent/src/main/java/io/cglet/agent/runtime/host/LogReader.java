package io.cglet.agent.runtime.host;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Reads a run's log across its segments, while the shim may be adding and dropping them. */
final class LogReader {
    private static final int CHUNK_BYTES = 64 << 10;
    private static final Duration FOLLOW_INTERVAL = Duration.ofMillis(100);

    private final RunFiles files;
    private final ByteBuffer chunk = ByteBuffer.allocate(CHUNK_BYTES);
    private long segment;
    private long offset;

    LogReader(RunFiles files) {
        this.files = files;
    }

    /** Moves to the start of the last lines, going back no further than {@code maxBytes}. */
    LogReader tail(long lines, long maxBytes) throws IOException {
        long seenBytes = 0;
        long seenLines = 0;
        List<Long> newestFirst = new ArrayList<>(files.segments());
        Collections.reverse(newestFirst);
        for (long number : newestFirst) {
            try (FileChannel channel = FileChannel.open(files.segment(number))) {
                segment = number;
                offset = channel.size();
                while (offset > 0) {
                    int length = (int) Math.min(CHUNK_BYTES, offset);
                    channel.read(chunk.clear().limit(length), offset - length);
                    for (int i = length - 1; i >= 0; i--, offset--, seenBytes++) {
                        // The newline that ends the log starts no line.
                        if (chunk.get(i) == '\n' && seenBytes > 0) {
                            seenLines++;
                        }
                        if (seenLines >= lines || seenBytes >= maxBytes) {
                            return this;
                        }
                    }
                }
            } catch (NoSuchFileException rotatedAway) {
                break;
            }
        }
        return this;
    }

    void copy(BooleanSupplier follow, OutputStream out) throws IOException {
        boolean more = true;
        while (more) {
            // Asked first, so that the last copy sees all that was written before the end.
            more = follow.getAsBoolean();
            copyWhatIsThere(out);
            out.flush();
            if (more) {
                LockSupport.parkNanos(FOLLOW_INTERVAL.toNanos());
            }
        }
    }

    private void copyWhatIsThere(OutputStream out) throws IOException {
        for (long number : files.segments()) {
            if (number > segment) {
                segment = number;
                offset = 0;
            }
            if (number == segment) {
                copySegment(out);
            }
        }
    }

    private void copySegment(OutputStream out) throws IOException {
        try (FileChannel channel = FileChannel.open(files.segment(segment))) {
            while (channel.read(chunk.clear(), offset) > 0) {
                out.write(chunk.array(), 0, chunk.position());
                offset += chunk.position();
            }
        } catch (NoSuchFileException rotatedAway) {
            // The workload writes faster than this reader's client takes it.
        }
    }
}
