package io.cglet.agent.inspect;

import java.time.Duration;
import java.util.List;

/** Amounts as people read them. */
public final class Units {
    private static final List<String> BINARY_SUFFIXES = List.of("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei");

    private Units() {}

    /** Binary units to at most one decimal: {@code 64Mi}, {@code 1.5Gi}. */
    public static String bytes(long bytes) {
        int power = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
        return decimal((double) bytes / (double) (1L << (10 * power))) + BINARY_SUFFIXES.get(power);
    }

    /** To one decimal, which is left out if it is zero. */
    public static String decimal(double value) {
        long tenths = Math.round(value * 10);
        return tenths % 10 == 0 ? Long.toString(tenths / 10) : tenths / 10 + "." + Math.abs(tenths % 10);
    }

    /** As a manifest would have it: {@code 250m}, {@code 2}. */
    public static String millicores(long millicores) {
        return millicores % 1000 == 0 ? Long.toString(millicores / 1000) : millicores + "m";
    }

    /** Of a share from 0 to 1. */
    public static String percent(double share) {
        return Math.round(share * 100) + "%";
    }

    /** The two largest units, as in kubectl's AGE column: {@code 45s}, {@code 3m20s}, {@code 2d4h}. */
    public static String age(Duration duration) {
        long seconds = Math.max(0, duration.toSeconds());
        if (seconds < 120) {
            return seconds + "s";
        }
        if (seconds < 3600) {
            return seconds / 60 + "m" + remainder(seconds % 60, "s");
        }
        if (seconds < 48 * 3600) {
            return seconds / 3600 + "h" + remainder(seconds / 60 % 60, "m");
        }
        return seconds / 86400 + "d" + remainder(seconds / 3600 % 24, "h");
    }

    private static String remainder(long amount, String unit) {
        return amount == 0 ? "" : amount + unit;
    }

    /** Such as {@code 1 time} or {@code 3 times}. */
    public static String count(long amount, String noun) {
        return amount + " " + noun + (amount == 1 ? "" : noun.endsWith("s") ? "es" : "s");
    }
}
