package io.cglet.agent.report.history;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Journal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * The files of one resolution. Each is named for the second in which it was begun and is only ever appended to; old samples
 * go a file at a time, so nothing is written twice. For one thread.
 */
final class Segments {
    private static final Journal<Block> JOURNAL = new Journal<>(Block.class, 1);
    private static final String SUFFIX = ".log";
    private static final int COLUMNS = 9;
    private static final long DISK_BLOCK_BYTES = 4096;

    /**
     * One write.
     *
     * @param series those that are new to this file, by the numbers that its rows use
     * @param end the second from which the rows count back
     */
    private record Block(Map<Integer, Series> series, long end, List<long[]> rows) {}

    private final Path folder;
    private final Resolution resolution;
    private final Map<Series, Integer> numbers = new HashMap<>();
    private Optional<Path> current = Optional.empty();

    Segments(Path folder, Resolution resolution) {
        this.folder = folder;
        this.resolution = resolution;
    }

    void append(List<Sample> samples, Instant now) throws IOException {
        if (samples.isEmpty()) {
            return;
        }
        Path file = current.filter(it -> now.getEpochSecond() < begunAt(it) + resolution.fileSpan.toSeconds())
                .filter(Files::exists)
                .orElse(null);
        if (file == null) {
            file = begin(now);
        }
        // After a failed write nobody knows which series the file has, so the next one begins another.
        current = Optional.empty();
        Block block = new Block(new TreeMap<>(), now.getEpochSecond(), new ArrayList<>());
        samples.forEach(sample -> block.rows().add(row(sample, block)));
        boolean isNew = Files.notExists(file);
        try {
            if (JOURNAL.append(file, List.of(block)) < resolution.fileBytes()) {
                current = Optional.of(file);
            }
        } catch (IOException e) {
            if (isNew) {
                Files.deleteIfExists(file);
            }
            throw e;
        }
    }

    private long[] row(Sample sample, Block block) {
        if (!numbers.containsKey(sample.series())) {
            block.series().put(numbers.size(), sample.series());
            numbers.put(sample.series(), numbers.size());
        }
        return new long[] {
            numbers.get(sample.series()),
            block.end() - sample.end(),
            sample.seconds(),
            sample.cpuMillis(),
            sample.peakCpuMillis(),
            sample.memoryBytes() >> 10,
            sample.periods(),
            sample.throttledPeriods(),
            sample.restarts()
        };
    }

    /** Frees space for a new file and names it. Names only rise, wherever the clock goes. */
    private Path begin(Instant now) throws IOException {
        numbers.clear();
        List<Path> files = files();
        long freeBytes = resolution.maxBytes - resolution.fileBytes();
        for (int i = files.size() - 1; i >= 0; i--) {
            freeBytes -= Math.max(DISK_BLOCK_BYTES, Files.size(files.get(i)));
            if (freeBytes < 0 || endsBefore(files, i, now.minus(resolution.keptFor))) {
                Files.delete(files.get(i));
            }
        }
        long second = Math.max(now.getEpochSecond(), files.isEmpty() ? 0 : begunAt(files.get(files.size() - 1)) + 1);
        return folder.resolve(resolution.prefix() + String.format(Locale.ROOT, "%012d", second) + SUFFIX);
    }

    private boolean endsBefore(List<Path> files, int index, Instant time) {
        return index + 1 < files.size() && begunAt(files.get(index + 1)) < time.getEpochSecond();
    }

    private List<Path> files() throws IOException {
        Pattern name = Pattern.compile(resolution.prefix() + "[0-9]{12}" + Pattern.quote(SUFFIX));
        return Folders.list(folder).stream()
                .filter(file -> name.matcher(file.getFileName().toString()).matches())
                .toList();
    }

    private long begunAt(Path file) {
        String name = file.getFileName().toString();
        return Long.parseLong(name.substring(resolution.prefix().length(), name.length() - SUFFIX.length()));
    }

    /** The samples that end after {@code since}, as they were written. Writes nothing. */
    List<Sample> read(Predicate<Series> which, Instant since) throws IOException {
        List<Sample> samples = new ArrayList<>();
        List<Path> files = files();
        for (int i = 0; i < files.size(); i++) {
            if (!endsBefore(files, i, since)) {
                Map<Integer, Series> wanted = new HashMap<>();
                JOURNAL.read(files.get(i), block -> {
                    wanted.putAll(block.series());
                    block.series().forEach((number, series) -> {
                        if (!which.test(series)) {
                            wanted.remove(number);
                        }
                    });
                    decode(block, wanted, since, samples);
                });
            }
        }
        return samples;
    }

    private static void decode(Block block, Map<Integer, Series> wanted, Instant since, List<Sample> into) {
        for (long[] row : block.rows()) {
            Series series = row.length < COLUMNS ? null : wanted.get((int) row[0]);
            if (series != null && block.end() - row[1] > since.getEpochSecond()) {
                into.add(new Sample(
                        series, block.end() - row[1], row[2], row[3], row[4], row[5] << 10, row[6], row[7], row[8]));
            }
        }
    }
}
