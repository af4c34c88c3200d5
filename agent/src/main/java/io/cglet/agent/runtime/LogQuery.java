package io.cglet.agent.runtime;

import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** Which lines of a log are wanted. Only an image's log has times. */
public record LogQuery(OptionalLong tailLines, Optional<Instant> since, boolean timestamps) {
    public static final LogQuery ALL = new LogQuery(OptionalLong.empty(), Optional.empty(), false);

    public static LogQuery tail(long lines) {
        return new LogQuery(OptionalLong.of(lines), Optional.empty(), false);
    }

    public boolean needsTimes() {
        return timestamps || since.isPresent();
    }
}
