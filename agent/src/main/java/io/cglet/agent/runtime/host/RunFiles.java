package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Folders;
import io.cglet.agent.runtime.ContainerId;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The files of one run, in {@code <pod uid>/<container>/}: the record {@code <attempt>.json}, the log segments
 * {@code <attempt>.<number>.log}, the termination message {@code <attempt>.message} and the shim's empty {@code <attempt>.exit-<code>-<uptime>}.
 */
record RunFiles(Path folder, int attempt) {
    private static final Pattern NAME = Pattern.compile("(\\d{1,9})\\.(.*)");
    private static final Pattern EXIT = Pattern.compile("exit-(\\d{1,3})-(\\d{1,12}\\.\\d+)?");
    private static final Pattern SEGMENT = Pattern.compile("(\\d{1,18})\\.log");

    record ExitMark(int code, OptionalLong bootMillis) {}

    static RunFiles of(Path base, ContainerId id) {
        return new RunFiles(base.resolve(id.podUid()).resolve(id.container()), id.attempt());
    }

    /** Those that have any file. */
    static List<Integer> attempts(Path folder) throws IOException {
        return names(folder).map(name -> Integer.valueOf(name.group(1))).toList();
    }

    private static Stream<Matcher> names(Path folder) throws IOException {
        return Folders.list(folder).stream()
                .map(file -> NAME.matcher(String.valueOf(file.getFileName())))
                .filter(Matcher::matches);
    }

    private Stream<Matcher> own(Pattern rest) throws IOException {
        return names(folder)
                .filter(name -> Integer.parseInt(name.group(1)) == attempt)
                .map(name -> rest.matcher(name.group(2)))
                .filter(Matcher::matches);
    }

    String prefix() {
        return folder.resolve(Integer.toString(attempt)).toString();
    }

    Path recordFile() {
        return Path.of(prefix() + ".json");
    }

    Path segment(long number) {
        return Path.of(prefix() + "." + number + ".log");
    }

    Path message() {
        return Path.of(prefix() + ".message");
    }

    SortedMap<Long, Path> segments() throws IOException {
        SortedMap<Long, Path> segments = new TreeMap<>();
        own(SEGMENT).map(name -> Long.valueOf(name.group(1))).forEach(number -> segments.put(number, segment(number)));
        return segments;
    }

    Optional<ExitMark> exitMark() throws IOException {
        return own(EXIT)
                .findFirst()
                .map(name -> new ExitMark(
                        Integer.parseInt(name.group(1)),
                        name.group(2) == null
                                ? OptionalLong.empty()
                                : OptionalLong.of(new BigDecimal(name.group(2))
                                        .movePointRight(3)
                                        .longValue())));
    }

    /** Makes room for this run. Only the one before it is kept, for {@code logs --previous}. */
    void prepare() throws IOException {
        Files.createDirectories(folder);
        for (Matcher name : names(folder).toList()) {
            if (Integer.parseInt(name.group(1)) != attempt - 1) {
                Files.deleteIfExists(folder.resolve(name.group()));
            }
        }
    }
}
