package io.cglet.cli.render;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;

/** Values as people read them. */
public final class Text {
    private static final List<String> BINARY_SUFFIXES = List.of("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei");

    private Text() {}

    /** Spells out the characters that would move the cursor, start an escape code or reorder the line. */
    public static String safe(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == '\n') {
                safe.append("\\n");
            } else if (Character.isISOControl(c) || Character.getType(c) == Character.FORMAT) {
                safe.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                safe.append(c);
            }
        }
        return safe.toString();
    }

    /** Binary units to at most one decimal: {@code 64Mi}, {@code 1.5Gi}. */
    public static String bytes(long bytes) {
        int power = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
        BigDecimal scaled = BigDecimal.valueOf(bytes)
                .divide(BigDecimal.valueOf(1L << (10 * power)), MathContext.DECIMAL64)
                .setScale(1, RoundingMode.HALF_UP);
        return scaled.stripTrailingZeros().toPlainString() + BINARY_SUFFIXES.get(power);
    }

    /** As a manifest would have it: {@code 250m}, {@code 2}. */
    public static String millicores(long millicores) {
        return millicores % 1000 == 0 ? Long.toString(millicores / 1000) : millicores + "m";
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
}
