package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.runtime.LogQuery;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Reads a run's log across its rotations. A record is {@code TIME STREAM F|P TEXT}, where P marks a part of a line. */
final class CriLogReader {
    private static final Duration FOLLOW_INTERVAL = Duration.ofMillis(100);
    private static final int BUFFER_BYTES = 64 << 10;

    /** A runtime cuts lines at 16 KiB unless it is told otherwise. */
    private static final int MAX_RECORD_BYTES = 1 << 20;

    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.nnnnnnnnn'Z '", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private interface Sink {
        void take(String time, boolean endsLine, String text) throws IOException;
    }

    private final CriFiles files;
    private final LogQuery query;
    private final byte[] buffer = new byte[BUFFER_BYTES];

    /** Read as Latin-1, which keeps every byte as it is. */
    private final StringBuilder unfinished = new StringBuilder();

    /** The part being read, by the number that it has or will have once it is rotated. */
    private long part;

    private long offset;
    private long linesToSkip;
    private boolean withinLine;

    CriLogReader(CriFiles files, LogQuery query) {
        this.files = files;
        this.query = query;
    }

    void copy(BooleanSupplier follow, OutputStream destination) throws IOException {
        if (query.tailLines().isPresent()) {
            long[] lines = {0};
            readOn((time, endsLine, text) -> lines[0] += endsLine ? 1 : 0);
            linesToSkip = lines[0] - query.tailLines().getAsLong();
            part = 0;
            offset = 0;
            unfinished.setLength(0);
        }
        OutputStream out = new BufferedOutputStream(destination, BUFFER_BYTES);
        for (boolean more = true; more; ) {
            // Asked first, so that the last copy sees all that was written before the end.
            more = follow.getAsBoolean();
            readOn((time, endsLine, text) -> show(time, endsLine, text, out));
            out.flush();
            if (more) {
                LockSupport.parkNanos(FOLLOW_INTERVAL.toNanos());
            }
        }
    }

    private void show(String time, boolean endsLine, String text, OutputStream out) throws IOException {
        Instant at = query.needsTimes() ? parse(time) : Instant.EPOCH;
        if (linesToSkip > 0) {
            linesToSkip -= endsLine ? 1 : 0;
        } else if (query.since().filter(at::isBefore).isEmpty()) {
            out.write(((query.timestamps() && !withinLine ? TIME.format(at) : "") + text + (endsLine ? "\n" : ""))
                    .getBytes(ISO_8859_1));
            withinLine = !endsLine;
        }
    }

    private static Instant parse(String time) {
        try {
            return OffsetDateTime.parse(time).toInstant();
        } catch (DateTimeParseException tornByAFullDisk) {
            return Instant.EPOCH;
        }
    }

    /** A renamed part is left only once its successor exists, since the runtime writes to it until then. */
    private void readOn(Sink sink) throws IOException {
        while (true) {
            List<Long> rotated = files.rotations();
            long current = rotated.isEmpty() ? 1 : rotated.get(rotated.size() - 1) + 1;
            long next = rotated.stream()
                    .filter(number -> number >= part)
                    .findFirst()
                    .orElse(current);
            if (next != part) {
                part = next;
                offset = 0;
                unfinished.setLength(0);
            }
            boolean hasSuccessor = part + 1 < current || (part < current && Files.exists(files.log()));
            try (FileChannel channel = FileChannel.open(part == current ? files.log() : files.rotated(part))) {
                if (part == current && !files.rotations().equals(rotated)) {
                    continue; // this may be the successor already
                }
                read(channel, sink);
            } catch (NoSuchFileException notYetOrNoMore) {
                // The next look at the folder tells which.
            }
            if (!hasSuccessor) {
                return;
            }
            part++;
            offset = 0;
        }
    }

    /** No further than the file reaches now, or a flood would never let go. */
    private void read(FileChannel channel, Sink sink) throws IOException {
        for (long size = channel.size(); offset < size; ) {
            int count = channel.read(ByteBuffer.wrap(buffer), offset);
            if (count <= 0) {
                return;
            }
            offset += count;
            unfinished.append(new String(buffer, 0, count, ISO_8859_1));
            int start = 0;
            for (int end = unfinished.indexOf("\n"); end >= 0; start = end + 1, end = unfinished.indexOf("\n", start)) {
                String[] fields = unfinished.substring(start, end).split(" ", 4);
                if (fields.length == 4) {
                    sink.take(fields[0], !fields[2].startsWith("P"), fields[3]);
                }
            }
            unfinished.delete(0, unfinished.length() - start > MAX_RECORD_BYTES ? unfinished.length() : start);
        }
    }
}
