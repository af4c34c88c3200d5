package io.cglet.agent.model.api;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as Go writes them, such as {@code 500ms}, {@code 1m20s} and {@code 5m0s}. */
public final class GoDuration {
    private static final Pattern PART =
            Pattern.compile("([0-9]{1,30}(?:\\.[0-9]{0,30})?|\\.[0-9]{1,30})(ns|us|µs|μs|ms|s|m|h)");

    private GoDuration() {}

    /**
     * Parses as Go's {@code time.ParseDuration} does.
     *
     * @throws IllegalArgumentException if the text is not a duration, or is beyond Go's range of about 292 years
     */
    public static Duration parse(String text) {
        boolean negative = text.startsWith("-");
        String parts = negative || text.startsWith("+") ? text.substring(1) : text;
        if (parts.equals("0")) {
            return Duration.ZERO;
        }
        BigInteger nanos = BigInteger.ZERO;
        Matcher part = PART.matcher(parts);
        int position = 0;
        do {
            if (!part.region(position, parts.length()).lookingAt()) {
                throw new IllegalArgumentException("\"" + text + "\" is not a duration such as 500ms, 30s or 1m30s");
            }
            nanos = nanos.add(new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(nanosPer(part.group(2))))
                    .toBigInteger());
            position = part.end();
        } while (position < parts.length());
        if (nanos.bitLength() >= Long.SIZE) {
            throw new IllegalArgumentException("\"" + text + "\" is longer than 292 years");
        }
        return Duration.ofNanos(negative ? -nanos.longValue() : nanos.longValue());
    }

    /** Formats as Go's {@code Duration.String} does. */
    public static String format(Duration duration) {
        if (duration.isNegative()) {
            return "-" + format(duration.negated());
        }
        int nanos = duration.toNanosPart();
        if (duration.toSeconds() == 0 && nanos > 0) {
            if (nanos < 1000) {
                return nanos + "ns";
            }
            return nanos < 1_000_000 ? decimal(nanos, 3) + "µs" : decimal(nanos, 6) + "ms";
        }
        String hours = duration.toHours() > 0 ? duration.toHours() + "h" : "";
        String minutes = duration.toMinutes() > 0 ? duration.toMinutesPart() + "m" : "";
        return hours + minutes + decimal(duration.toSecondsPart() * 1_000_000_000L + nanos, 9) + "s";
    }

    private static String decimal(long unscaled, int scale) {
        return BigDecimal.valueOf(unscaled, scale).stripTrailingZeros().toPlainString();
    }

    private static long nanosPer(String unit) {
        return switch (unit) {
            case "h" -> 3_600_000_000_000L;
            case "m" -> 60_000_000_000L;
            case "s" -> 1_000_000_000L;
            case "ms" -> 1_000_000L;
            case "ns" -> 1L;
            default -> 1000L;
        };
    }
}
