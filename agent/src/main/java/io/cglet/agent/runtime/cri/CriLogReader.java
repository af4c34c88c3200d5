package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.LogSegments;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** Reads a run's log across its rotations. A record is {@code TIME STREAM F|P TEXT}, where P marks a part of a line. */
final class CriLogReader {
    private static final int BUFFER_BYTES = 64 << 10;

    /** A runtime cuts lines at 16 KiB unless it is told otherwise. */
    private static final int MAX_RECORD_BYTES = 1 << 20;

    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.nnnnnnnnn'Z '", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private interface Lines {
        void take(String time, boolean endsLine, String text) throws IOException;
    }

    private final RunLog files;
    private final LogQuery query;
    private long linesToSkip;
    private boolean withinLine;

    CriLogReader(RunLog files, LogQuery query) {
        this.files = files;
        this.query = query;
    }

    void copy(BooleanSupplier follow, OutputStream destination) throws IOException {
        try (LogSegments segments = new LogSegments(this::segments, 1)) {
            if (query.tailLines().isPresent()) {
                linesToSkip = -query.tailLines().getAsLong();
                segments.scan(new Records(
                        (time, endsLine, text) -> linesToSkip += endsLine ? 1 : 0, OutputStream.nullOutputStream()));
            }
            OutputStream out = new BufferedOutputStream(destination, BUFFER_BYTES);
            segments.copy(follow, new Records((time, endsLine, text) -> show(time, endsLine, text, out), out));
        }
    }

    /** The file being written goes by the number that it will have once it is rotated. */
    private SortedMap<Long, Path> segments() throws IOException {
        SortedMap<Long, Path> segments = new TreeMap<>();
        files.rotations().forEach(number -> segments.put(number, files.rotated(number)));
        if (Files.exists(files.current())) {
            segments.put(segments.isEmpty() ? 1 : segments.lastKey() + 1, files.current());
        }
        return segments;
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

    /** Cuts the bytes into records. */
    private final class Records implements LogSegments.Sink {
        private final Lines lines;
        private final OutputStream out;

        /** Read as Latin-1, which keeps every byte as it is. */
        private final StringBuilder unfinished = new StringBuilder();

        Records(Lines lines, OutputStream out) {
            this.lines = lines;
            this.out = out;
        }

        @Override
        public void take(byte[] bytes, int length) throws IOException {
            unfinished.append(new String(bytes, 0, length, ISO_8859_1));
            int start = 0;
            for (int end = unfinished.indexOf("\n"); end >= 0; start = end + 1, end = unfinished.indexOf("\n", start)) {
                String[] fields = unfinished.substring(start, end).split(" ", 4);
                if (fields.length == 4) {
                    lines.take(fields[0], !fields[2].startsWith("P"), fields[3]);
                }
            }
            unfinished.delete(0, unfinished.length() - start > MAX_RECORD_BYTES ? unfinished.length() : start);
        }

        @Override
        public void gap() throws IOException {
            unfinished.setLength(0);
            query.reportGap(out, withinLine);
            withinLine = false;
        }

        @Override
        public void flush() throws IOException {
            out.flush();
        }
    }
}
