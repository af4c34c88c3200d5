package io.cglet.agent.runtime;

import io.cglet.agent.base.Io;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Reads the numbered files of one log while a writer adds and drops them. It holds open all that it has yet to read, so
 * a slow reader loses only files that came and went while it was busy, and is told of those.
 */
public final class LogSegments implements Closeable {
    private static final int CHUNK_BYTES = 64 << 10;
    private static final Duration FOLLOW_INTERVAL = Duration.ofMillis(100);

    /** A reader that has not polled for this long cannot know how a log ended that has been removed since. */
    private static final Duration STALLED = Duration.ofSeconds(2);

    public interface Sink {
        void take(byte[] bytes, int length) throws IOException;

        /** What follows does not go on from what came before. */
        void gap() throws IOException;

        /** There is no more for now. */
        void flush() throws IOException;
    }

    private final Io.Supplier<SortedMap<Long, Path>> listing;
    private final NavigableMap<Long, FileChannel> open = new TreeMap<>();
    private final ByteBuffer chunk = ByteBuffer.allocate(CHUNK_BYTES);
    private long current;
    private long offset;
    private long listedAtNanos = System.nanoTime();

    /** The listing gives the files that exist. A file keeps its number if it is renamed. */
    public LogSegments(Io.Supplier<SortedMap<Long, Path>> listing, long firstNumber) throws IOException {
        this.listing = listing;
        this.current = firstNumber;
        try {
            openNew();
            while (open.size() > 1 && open.firstEntry().getValue().size() == 0) {
                open.pollFirstEntry().getValue().close();
            }
        } catch (IOException e) {
            close();
            throw e;
        }
        this.current = open.isEmpty() ? firstNumber : open.firstKey();
    }

    /** False if the log has no file. */
    private boolean openNew() throws IOException {
        SortedMap<Long, Path> listed = listing.get();
        for (Map.Entry<Long, Path> file :
                listed.tailMap(open.isEmpty() ? current : open.lastKey() + 1).entrySet()) {
            try {
                open.put(file.getKey(), FileChannel.open(file.getValue()));
            } catch (NoSuchFileException droppedOrRenamed) {
                // The next listing tells which.
            }
            if (!listing.get().getOrDefault(file.getKey(), file.getValue()).equals(file.getValue())) {
                close(open.tailMap(file.getKey())); // it may be the successor, under the same name
                return openNew();
            }
        }
        return !listed.isEmpty();
    }

    /** Moves to the start of the last lines, going back no further than {@code maxBytes}. */
    public void seekTail(long lines, long maxBytes) throws IOException {
        long seenBytes = 0;
        long seenLines = 0;
        for (Map.Entry<Long, FileChannel> file : open.descendingMap().entrySet()) {
            current = file.getKey();
            offset = file.getValue().size();
            while (offset > 0) {
                int length = (int) Math.min(CHUNK_BYTES, offset);
                file.getValue().read(chunk.clear().limit(length), offset - length);
                for (int i = length - 1; i >= 0; i--, offset--, seenBytes++) {
                    // The newline that ends the log starts no line.
                    if (chunk.get(i) == '\n' && seenBytes > 0) {
                        seenLines++;
                    }
                    if (seenLines >= lines || seenBytes >= maxBytes) {
                        close(open.headMap(current));
                        return;
                    }
                }
            }
        }
    }

    /** Reads all that is there, and stays at the start. */
    public void scan(Sink sink) throws IOException {
        for (FileChannel file : open.values()) {
            read(file, 0, sink);
        }
    }

    /** Reads on for as long as {@code follow} holds. Blocks. */
    public void copy(BooleanSupplier follow, Sink sink) throws IOException {
        for (boolean more = true; more; ) {
            // Asked first, so that the last copy sees all that was written before the end.
            more = follow.getAsBoolean();
            boolean stalled = System.nanoTime() - listedAtNanos > STALLED.toNanos();
            listedAtNanos = System.nanoTime();
            boolean removed = !openNew() && !open.isEmpty();
            boolean behind = open.size() > 1;
            copyOpen(sink);
            if (removed && stalled) {
                sink.gap();
            }
            sink.flush();
            if (more && !behind) {
                LockSupport.parkNanos(FOLLOW_INTERVAL.toNanos());
            }
        }
    }

    /** The newest file stays open, since it may be written to until its successor exists. */
    private void copyOpen(Sink sink) throws IOException {
        boolean inGap = false;
        while (!open.isEmpty()) {
            FileChannel file = open.firstEntry().getValue();
            boolean newest = open.size() == 1;
            if (open.firstKey() > current && !inGap) {
                sink.gap();
            }
            current = open.firstKey();
            offset = read(file, offset, sink);
            if (newest) {
                return;
            }
            // A logger that cannot fork empties the files that it would have removed.
            boolean emptied = file.size() < Math.max(offset, 1);
            if (emptied && !inGap) {
                sink.gap();
            }
            inGap = emptied;
            open.pollFirstEntry().getValue().close();
            current++;
            offset = 0;
        }
    }

    /** No further than the file reaches now, or a flood would never let go. Returns where it stopped. */
    private long read(FileChannel file, long from, Sink sink) throws IOException {
        long at = from;
        for (long size = file.size(); at < size && file.read(chunk.clear(), at) > 0; at += chunk.position()) {
            sink.take(chunk.array(), chunk.position());
        }
        return at;
    }

    @Override
    public void close() throws IOException {
        close(open);
    }

    private static void close(Map<Long, FileChannel> files) throws IOException {
        for (FileChannel file : files.values()) {
            file.close();
        }
        files.clear();
    }
}
