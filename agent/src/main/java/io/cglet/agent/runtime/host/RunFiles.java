package io.cglet.agent.runtime.host;

import io.cglet.agent.runtime.AttemptFiles;
import io.cglet.agent.runtime.ContainerId;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * The files of one run, in {@code <pod uid>/<container>/}: the record {@code <attempt>.json}, the log segments
 * {@code <attempt>.<number>.log}, the termination message {@code <attempt>.message} and the shim's empty {@code <attempt>.exit-<code>-<uptime>}.
 */
record RunFiles(Path folder, int attempt) implements AttemptFiles {
    private static final Pattern EXIT = Pattern.compile("exit-(\\d{1,3})-(\\d{1,12}\\.\\d+)?");
    private static final Pattern SEGMENT = Pattern.compile("(\\d{1,18})\\.log");

    record ExitMark(int code, OptionalLong bootMillis) {}

    static RunFiles of(Path base, ContainerId id) {
        return new RunFiles(base.resolve(id.podUid()).resolve(id.container()), id.attempt());
    }

    /** Those that have any file. */
    static List<Integer> attempts(Path folder) throws IOException {
        return AttemptFiles.names(folder)
                .map(name -> Integer.valueOf(name.group(1)))
                .toList();
    }

    String prefix() {
        return folder.resolve(Integer.toString(attempt)).toString();
    }

    Path segment(long number) {
        return file(number + ".log");
    }

    SortedMap<Long, Path> segments() throws IOException {
        SortedMap<Long, Path> segments = new TreeMap<>();
        suffixes(SEGMENT)
                .map(name -> Long.valueOf(name.group(1)))
                .forEach(number -> segments.put(number, segment(number)));
        return segments;
    }

    Optional<ExitMark> exitMark() throws IOException {
        return suffixes(EXIT)
                .findFirst()
                .map(name -> new ExitMark(
                        Integer.parseInt(name.group(1)),
                        name.group(2) == null
                                ? OptionalLong.empty()
                                : OptionalLong.of(new BigDecimal(name.group(2))
                                        .movePointRight(3)
                                        .longValue())));
    }
}
