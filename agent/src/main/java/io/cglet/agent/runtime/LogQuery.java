package io.cglet.agent.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Which lines of a log are wanted. Only an image's log has times.
 *
 * @param notices where the reader is told of lines that it has missed; if empty, in the log itself
 */
public record LogQuery(
        OptionalLong tailLines, Optional<Instant> since, boolean timestamps, Optional<OutputStream> notices) {
    public static final LogQuery ALL = new LogQuery(OptionalLong.empty(), Optional.empty(), false);

    private static final String GAP = "cglet: lines are missing here: the log was rotated or removed before they were"
            + " read. Read faster, or raise containerLogMaxSize\n";

    public LogQuery(OptionalLong tailLines, Optional<Instant> since, boolean timestamps) {
        this(tailLines, since, timestamps, Optional.empty());
    }

    public static LogQuery tail(long lines) {
        return new LogQuery(OptionalLong.of(lines), Optional.empty(), false);
    }

    public boolean needsTimes() {
        return timestamps || since.isPresent();
    }

    /** Ends a line that the gap has cut, so that it does not join the rest of another. */
    public void reportGap(OutputStream log, boolean withinLine) throws IOException {
        if (withinLine) {
            log.write(new byte[] {'\n'});
        }
        log.flush();
        notices.orElse(log).write(GAP.getBytes(UTF_8));
    }
}
