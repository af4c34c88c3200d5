package io.cglet.agent.runtime.host;

import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.LogSegments;
import java.io.IOException;
import java.io.OutputStream;
import java.util.function.BooleanSupplier;

/** Copies a run's log, which holds the workload's bytes and nothing else. */
final class LogReader implements LogSegments.Sink {
    private final LogQuery query;
    private final OutputStream out;
    private boolean withinLine;

    private LogReader(LogQuery query, OutputStream out) {
        this.query = query;
        this.out = out;
    }

    /** A tail goes back no further than {@code maxTailBytes}. */
    static void copy(RunFiles files, LogQuery query, long maxTailBytes, BooleanSupplier follow, OutputStream out)
            throws IOException {
        try (LogSegments segments = new LogSegments(files::segments, 0)) {
            if (query.tailLines().isPresent()) {
                segments.seekTail(query.tailLines().getAsLong(), maxTailBytes);
            }
            segments.copy(follow, new LogReader(query, out));
        }
    }

    @Override
    public void take(byte[] bytes, int length) throws IOException {
        out.write(bytes, 0, length);
        withinLine = bytes[length - 1] != '\n';
    }

    @Override
    public void gap() throws IOException {
        query.reportGap(out, withinLine);
        withinLine = false;
    }

    @Override
    public void flush() throws IOException {
        out.flush();
    }
}
