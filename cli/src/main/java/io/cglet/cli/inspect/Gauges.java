package io.cglet.cli.inspect;

import java.util.List;

/** Bars and sparklines, in block characters. */
final class Gauges {
    private static final String LEVELS = "▁▂▃▄▅▆▇█";
    private static final String EIGHTHS = " ▏▎▍▌▋▊▉";

    private Gauges() {}

    /** A share from 0 to 1, over a dotted track. */
    static String bar(double share, int width) {
        int eighths = (int) Math.round(Math.max(0, Math.min(1, share)) * width * 8);
        String filled = "█".repeat(eighths / 8) + (eighths % 8 == 0 ? "" : EIGHTHS.charAt(eighths % 8));
        return filled + "·".repeat(width - filled.length());
    }

    /** The latest values that fit, at the right. Full height is {@code least}, or the highest of them if that is more. */
    static String sparkline(List<Long> values, long least, int width) {
        List<Long> shown = values.subList(Math.max(0, values.size() - width), values.size());
        double top = (double) Math.max(
                Math.max(1, least),
                shown.stream().mapToLong(Long::longValue).max().orElse(0));
        StringBuilder line = new StringBuilder(" ".repeat(width - shown.size()));
        shown.forEach(value ->
                line.append(LEVELS.charAt((int) Math.round((double) value / top * (LEVELS.length() - 1)))));
        return line.toString();
    }
}
