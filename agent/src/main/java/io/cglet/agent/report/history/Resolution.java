package io.cglet.agent.report.history;

import java.time.Duration;
import java.util.Locale;

/** The three sets of samples, each with its own retention and size limit. */
enum Resolution {
    FINE(Duration.ofHours(1), Duration.ofMinutes(20), 8 << 20),
    COARSE(Duration.ofDays(14), Duration.ofHours(6), 48 << 20),
    /** Copies of the fine samples that led up to a kill. */
    KILLS(Duration.ofDays(14), Duration.ofHours(6), 8 << 20);

    /** So that dropping a file to free space drops only a small part. */
    private static final int LEAST_FILES = 16;

    final Duration keptFor;
    final Duration fileSpan;
    final long maxBytes;

    Resolution(Duration keptFor, Duration fileSpan, long maxBytes) {
        this.keptFor = keptFor;
        this.fileSpan = fileSpan;
        this.maxBytes = maxBytes;
    }

    long fileBytes() {
        return maxBytes / LEAST_FILES;
    }

    String prefix() {
        return name().toLowerCase(Locale.ROOT) + "-";
    }
}
