package io.cglet.cli.render;

import io.cglet.agent.inspect.Units;
import java.time.Duration;
import java.util.HexFormat;

/** Values as people read them. */
public final class Text {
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

    /** At most this many characters. The middle goes, since names tend to differ at their ends. */
    public static String shortened(String text, int most) {
        if (text.codePointCount(0, text.length()) <= most) {
            return text;
        }
        int tail = (most - 1) / 3;
        return text.substring(0, text.offsetByCodePoints(0, most - 1 - tail)) + "…"
                + text.substring(text.offsetByCodePoints(text.length(), -tail));
    }

    /** Binary units to at most one decimal: {@code 64Mi}, {@code 1.5Gi}. */
    public static String bytes(long bytes) {
        return Units.bytes(bytes);
    }

    /** As a manifest would have it: {@code 250m}, {@code 2}. */
    public static String millicores(long millicores) {
        return Units.millicores(millicores);
    }

    /** The two largest units, as in kubectl's AGE column: {@code 45s}, {@code 3m20s}, {@code 2d4h}. */
    public static String age(Duration duration) {
        return Units.age(duration);
    }
}
