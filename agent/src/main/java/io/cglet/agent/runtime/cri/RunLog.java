package io.cglet.agent.runtime.cri;

import io.cglet.agent.runtime.AttemptFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The log of one run: {@code <attempt>.log}, which the runtime writes, and its rotated parts {@code <attempt>.log.<number>}. */
record RunLog(Path folder, int attempt) implements AttemptFiles {
    private static final Pattern ROTATED = Pattern.compile("log\\.(\\d{1,18})");

    Path current() {
        return file("log");
    }

    Path rotated(long number) {
        return file("log." + number);
    }

    /** Oldest first. */
    List<Long> rotations() throws IOException {
        return suffixes(ROTATED)
                .map(name -> Long.valueOf(name.group(1)))
                .sorted()
                .toList();
    }
}
