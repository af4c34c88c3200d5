package io.cglet.cgroupfs.oom;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Gathers the latest OOM kills from entries of /dev/kmsg, in the words of mm/oom_kill.c since Linux 5.0. For one thread. */
final class OomReports {
    private static final int KEPT = 512;

    /** A higher priority value has a facility in it, which means that a program wrote the entry and not the kernel. */
    private static final Pattern ENTRY = Pattern.compile("[0-7],(\\d{1,18}),(\\d{1,18}),[^;]*;([^\\n]*)");

    private static final Pattern SUMMARY = Pattern.compile(
            "oom-kill:constraint=.*?,(?:oom_memcg=(/.*?)|global_oom),task_memcg=(/.*?),task=(.*),pid=(\\d{1,9}),uid=-?\\d+");
    private static final Pattern KILLED =
            Pattern.compile("(Memory cgroup out|Out) of memory[^:]*: Killed process (\\d{1,9})"
                    + " \\((.*)\\) total-vm:\\d+kB, anon-rss:(\\d{1,15})kB, file-rss:(\\d{1,15})kB, shmem-rss:(\\d{1,15})kB.*?"
                    + "(?: oom_score_adj:(-?\\d+))?");
    private static final Pattern GROUP =
            Pattern.compile("Tasks in (/.*) are going to be killed due to memory\\.oom\\.group set");
    private static final Pattern ESCAPE = Pattern.compile("\\\\x([0-9a-f]{2})");

    /** Nothing marks the end of a group's victims. They follow each other closely, even on a slow console. */
    private static final long GROUP_GAP_MICROS = 250_000;

    private final Deque<OomReport> reports = new ArrayDeque<>();
    private long lastMicros;
    private String lastScore = "";

    /** The line that may be a member of the latest group, until a group line shows that it began another. */
    private Optional<OomReport> follower = Optional.empty();

    /** Takes one entry, and says whether it tells of a death. {@code timeOf} turns the kernel's timestamp, in microseconds, into a moment. */
    boolean accept(String text, LongFunction<Moment> timeOf) {
        Matcher entry = ENTRY.matcher(text);
        if (!(text.contains("oom") || text.contains("Killed process")) || !entry.lookingAt()) {
            return false;
        }
        long number = Long.parseLong(entry.group(1));
        long micros = Long.parseLong(entry.group(2));
        Matcher summary = SUMMARY.matcher(entry.group(3));
        Matcher killed = KILLED.matcher(entry.group(3));
        Matcher group = GROUP.matcher(entry.group(3));
        if (summary.matches()) {
            add(new OomReport(
                    number,
                    timeOf.apply(micros),
                    Integer.parseInt(summary.group(4)),
                    unescape(summary.group(3)),
                    Optional.empty(),
                    path(summary.group(2)),
                    Optional.ofNullable(summary.group(1)).flatMap(OomReports::path),
                    summary.group(1) == null,
                    false));
        } else if (killed.matches()) {
            takeKilled(killed, number, micros, timeOf.apply(micros));
            lastMicros = micros;
        } else if (group.matches()) {
            follower.ifPresent(this::add);
            path(group.group(1))
                    .filter(path -> !reports.isEmpty())
                    .ifPresent(path -> add(reports.removeLast().withGroup(path)));
            lastMicros = micros;
        }
        return killed.matches() || group.matches();
    }

    private void takeKilled(Matcher line, long number, long micros, Moment at) {
        int pid = Integer.parseInt(line.group(2));
        Bytes resident = new Bytes(1024
                * IntStream.of(4, 5, 6)
                        .mapToLong(i -> Long.parseLong(line.group(i)))
                        .sum());
        String score = Objects.requireNonNullElse(line.group(7), "");
        OomReport last = reports.peekLast();
        OomReport bare = new OomReport(
                number,
                at,
                pid,
                unescape(line.group(3)),
                Optional.of(resident),
                Optional.empty(),
                Optional.empty(),
                line.group(1).equals("Out"),
                false);
        if (last != null && last.pid() == pid && last.resident().isEmpty()) {
            add(reports.removeLast().withResident(resident));
        } else if (last != null
                && last.wholeGroup()
                && score.equals(lastScore)
                && micros - lastMicros < GROUP_GAP_MICROS) {
            follower = Optional.of(bare);
        } else {
            add(bare);
        }
        lastScore = score;
    }

    private void add(OomReport report) {
        follower = Optional.empty();
        reports.add(report);
        if (reports.size() > KEPT) {
            reports.removeFirst();
        }
    }

    private static Optional<CgroupPath> path(String escaped) {
        try {
            return Optional.of(CgroupPath.of(unescape(escaped)));
        } catch (IllegalArgumentException cutShort) {
            return Optional.empty();
        }
    }

    /** The log spells out a backslash and every byte that is not printable ASCII. */
    private static String unescape(String text) {
        String bytes = ESCAPE.matcher(text)
                .replaceAll(
                        escape -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 16))));
        return new String(bytes.getBytes(StandardCharsets.ISO_8859_1), UTF_8);
    }

    Optional<OomReport> latest() {
        return Optional.ofNullable(reports.peekLast());
    }

    /** The latest last. */
    List<OomReport> all() {
        return List.copyOf(reports);
    }
}
