package io.cglet.cli.history;

import io.cglet.agent.report.history.Sample;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A stretch of time cut into columns, and the samples that fall in each. */
final class Timeline {
    /** Narrower columns would show the rounding of a sample's times as gaps. */
    private static final long LEAST_STEP_SECONDS = 2;

    private final long from;
    private final long step;
    private final int width;

    /** Both ends are in seconds since the epoch. */
    Timeline(long from, long until, int mostColumns) {
        long span = Math.max(1, until - from);
        this.from = from;
        step = Math.max(LEAST_STEP_SECONDS, (span + mostColumns - 1) / mostColumns);
        width = (int) ((span + step - 1) / step);
    }

    int width() {
        return width;
    }

    Duration step() {
        return Duration.ofSeconds(step);
    }

    Instant timeAt(int column) {
        return Instant.ofEpochSecond(from + column * step);
    }

    int columnOf(long second) {
        return (int) Math.max(0, Math.min(width - 1L, (second - from) / step));
    }

    /** For each column, all that was measured in it as one sample. */
    List<Optional<Sample>> columns(List<Sample> samples) {
        List<List<Sample>> columns =
                Stream.<List<Sample>>generate(ArrayList::new).limit(width).toList();
        for (Sample sample : samples) {
            for (int i = columnOf(sample.start()); sample.isMeasured() && i <= columnOf(sample.end() - 1); i++) {
                columns.get(i).add(sample);
            }
        }
        return columns.stream()
                .map(in -> in.isEmpty() ? Optional.<Sample>empty() : Optional.of(Sample.merged(in)))
                .toList();
    }
}
