package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Bytes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads /proc. A process that has ended, or that this user may not read, is absent. All text is the process's own choice. */
public final class ProcessReader {
    private static final int MOST_THREADS = 2000;

    private final Source source;

    /**
     * One process.
     *
     * @param state as ps shows it, such as R, S, D or Z
     * @param command its arguments or, without any, its name in brackets
     */
    public record Summary(int pid, String name, char state, long threads, Bytes resident, String command) {}

    ProcessReader(Source source) {
        this.source = source;
    }

    public static ProcessReader ofThisMachine() {
        return new ProcessReader(new DiskSource(Path.of("/")));
    }

    public Optional<Summary> summary(int pid) {
        String status = read(pid, "status");
        if (status.isEmpty()) {
            return Optional.empty();
        }
        String name = read(pid, "comm");
        List<String> arguments = arguments(pid);
        // The name comes first, with its newlines escaped, so it cannot pass for one of these lines.
        String spaced = status.replace('\t', ' ');
        return Optional.of(new Summary(
                pid,
                name,
                Fields.after(spaced, "\nState:").charAt(0),
                Fields.keyed(spaced, "Threads:"),
                new Bytes(Fields.keyed(spaced, "VmRSS:") * 1024),
                arguments.isEmpty() ? "[" + name + "]" : String.join(" ", arguments)));
    }

    public List<String> arguments(int pid) {
        String line = read(pid, "cmdline");
        return line.isEmpty() ? List.of() : List.of(line.split("\0", -1));
    }

    /** A variable of the environment that the process was started with. */
    public Optional<String> variable(int pid, String name) {
        return Arrays.stream(read(pid, "environ").split("\0", -1))
                .filter(entry -> entry.startsWith(name + "="))
                .map(entry -> entry.substring(name.length() + 1))
                .findFirst();
    }

    /** The processes with this name, oldest pid first. It scans every process on the machine. */
    public List<Integer> named(String name) {
        return source.directories("/proc").stream()
                .filter(entry -> entry.chars().allMatch(Character::isDigit))
                .map(Integer::valueOf)
                .filter(pid -> read(pid, "comm").equals(name))
                .sorted()
                .toList();
    }

    /** What it, and the children that it has waited for, have put on disks or on their way there. */
    public Bytes written(int pid) {
        return Fields.bytes(read(pid, "io"), "write_bytes:");
    }

    /** From the 22nd field of its stat, in hundredths of a second. The second is its name, which may hold anything. */
    public Optional<Duration> startAfterBoot(int pid) {
        String stat = read(pid, "stat");
        return Arrays.stream(stat.substring(stat.lastIndexOf(')') + 1).split(" ", -1))
                .skip(20)
                .findFirst()
                .map(ticks -> Duration.ofMillis(10 * Fields.number(ticks)));
    }

    /** The real user. */
    public OptionalLong userOf(int pid) {
        String status = read(pid, "status").replace('\t', ' ');
        return status.isEmpty() ? OptionalLong.empty() : OptionalLong.of(Fields.keyed(status, "Uid:"));
    }

    /** The second figure of each thread's schedstat, in nanoseconds. */
    Duration longestRunQueueWait(List<Integer> pids) {
        return Duration.ofNanos(pids.stream()
                .flatMap(pid -> source.directories("/proc/" + pid + "/task").stream()
                        .map(thread -> read(pid, "task/" + thread + "/schedstat")))
                .limit(MOST_THREADS)
                .mapToLong(line -> Fields.number(Fields.after(line, " ")))
                .max()
                .orElse(0));
    }

    private String read(int pid, String file) {
        return source.read("/proc/" + pid + "/" + file);
    }
}
