package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;

/** The kernel's few text formats. Reading a thousand cgroups is mostly this, so nothing here splits more than it must. */
public final class Fields {
    /** v1 shows no limit as the largest count of whole pages, and pages differ in size. */
    private static final long V1_UNLIMITED_BYTES = Long.MAX_VALUE - (1 << 20);

    private Fields() {}

    /** From lines of {@code KEY NUMBER}; zero for a key that this kernel does not report. */
    public static long keyed(String text, String key) {
        for (int at = text.indexOf(key); at >= 0; at = text.indexOf(key, at + 1)) {
            int end = at + key.length();
            if ((at == 0 || text.charAt(at - 1) == '\n') && text.startsWith(" ", end)) {
                return number(word(text, end));
            }
        }
        return 0;
    }

    static Bytes bytes(String text, String key) {
        return new Bytes(keyed(text, key));
    }

    /** The word after the first {@code label}, or "0". */
    static String after(String text, String label) {
        int at = text.indexOf(label);
        return at < 0 ? "0" : word(text, at + label.length());
    }

    private static String word(String text, int from) {
        int start = from;
        while (text.startsWith(" ", start)) {
            start++;
        }
        int end = start;
        while (end < text.length() && text.charAt(end) > ' ') {
            end++;
        }
        return text.substring(start, end);
    }

    /** Per-CPU counters can sum to a little below zero, which the kernel prints signed or unsigned. */
    static long number(String text) {
        return text.startsWith("-") ? 0 : Math.max(0, Long.parseUnsignedLong(text));
    }

    /** Empty text, as for an absent file, means no limit. */
    public static Limit limit(String text) {
        if (text.isEmpty() || text.equals("max") || text.equals("-1")) {
            return Limit.UNLIMITED;
        }
        long value = Long.parseUnsignedLong(text);
        return value < 0 || value >= V1_UNLIMITED_BYTES ? Limit.UNLIMITED : Limit.of(value);
    }

    /** v1 takes a rate of 1, which {@link IoLimit} cannot hold. */
    static Limit rate(String text) {
        Limit rate = limit(text);
        return rate.orElse(IoLimit.MIN_RATE) < IoLimit.MIN_RATE ? Limit.of(IoLimit.MIN_RATE) : rate;
    }

    static Duration micros(long micros) {
        return Duration.ofSeconds(micros / 1_000_000, micros % 1_000_000 * 1000);
    }

    /** From lines that start with {@code MAJOR:MINOR}: the rest of each disk's lines, joined, each with its space. */
    static Map<BlockDevice, String> byDisk(String text) {
        if (text.isEmpty()) {
            return Map.of();
        }
        Map<BlockDevice, String> disks = new TreeMap<>();
        for (String line : text.split("\n", -1)) {
            // Some kernels end no line of io.stat for a disk without figures, which gives "7:7 7:6 8:0 rbytes=...".
            int start = line.lastIndexOf(' ', line.lastIndexOf(':')) + 1;
            int space = line.indexOf(' ', start);
            if (space > start && space < line.length() - 1 && Character.isDigit(line.charAt(start))) {
                BlockDevice disk = BlockDevice.parse(line.substring(start, space));
                disks.put(disk, disks.getOrDefault(disk, "").concat(line.substring(space)));
            }
        }
        return disks;
    }
}
