package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A Kubernetes quantity such as {@code 250m} or {@code 1.5Gi}, held exactly. Two quantities are equal when their
 * values are, however they were spelt.
 */
public final class Quantity implements Comparable<Quantity> {
    private static final Pattern FORM =
            Pattern.compile("([+-]?)([0-9]*)(?:\\.([0-9]*))?([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?");
    private static final List<String> BINARY_SUFFIXES = List.of("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei");
    private static final List<String> DECIMAL_SUFFIXES = List.of("n", "u", "m", "", "k", "M", "G", "T", "P", "E");
    private static final int NANO_DIGITS = 9;
    private static final BigDecimal LONG_MAX = BigDecimal.valueOf(Long.MAX_VALUE);
    // Exact arithmetic on 1e999999999 would take the whole heap.
    private static final int MAX_LENGTH = 400;
    private static final BigInteger MAX_EXPONENT = BigInteger.valueOf(1000);

    public static final Quantity ZERO = new Quantity(BigDecimal.ZERO, Notation.DECIMAL);

    private enum Notation {
        BINARY,
        DECIMAL,
        EXPONENT
    }

    private final BigDecimal amount;
    private final Notation notation;

    private Quantity(BigDecimal amount, Notation notation) {
        this.amount = amount.stripTrailingZeros();
        this.notation = notation;
    }

    /**
     * Parses as the API server does.
     *
     * @throws IllegalArgumentException if the text is not a quantity
     */
    @JsonCreator
    public static Quantity parse(String text) {
        Matcher form = FORM.matcher(text);
        if (text.isEmpty() || text.length() > MAX_LENGTH || !form.matches()) {
            throw new IllegalArgumentException("is not a quantity");
        }
        // Missing digits count as zero, so "Mi" and "." are valid.
        BigDecimal number = new BigDecimal(
                form.group(1) + "0" + form.group(2) + "." + Objects.requireNonNullElse(form.group(3), ""));
        String suffix = Objects.requireNonNullElse(form.group(4), "");
        if (DECIMAL_SUFFIXES.contains(suffix)) {
            return toNanos(
                    number.scaleByPowerOfTen(3 * DECIMAL_SUFFIXES.indexOf(suffix) - NANO_DIGITS), Notation.DECIMAL);
        }
        if (BINARY_SUFFIXES.contains(suffix)) {
            BigDecimal scaled = number.multiply(BigDecimal.valueOf(1L << (10 * BINARY_SUFFIXES.indexOf(suffix))));
            return toNanos(saturate(scaled), Notation.BINARY);
        }
        BigInteger exponent = new BigInteger(suffix.substring(1));
        if (exponent.compareTo(MAX_EXPONENT) > 0) {
            throw new IllegalArgumentException("has an exponent above " + MAX_EXPONENT);
        }
        return toNanos(
                number.scaleByPowerOfTen(exponent.max(MAX_EXPONENT.negate()).intValue()), Notation.EXPONENT);
    }

    /** A number of thousandths, such as millicores. */
    public static Quantity ofMillis(long millis) {
        return new Quantity(BigDecimal.valueOf(millis, 3), Notation.DECIMAL);
    }

    /** A number of bytes, printed with the binary or decimal suffix that makes it shortest. */
    public static Quantity ofBytes(long bytes) {
        Quantity binary = new Quantity(BigDecimal.valueOf(bytes), Notation.BINARY);
        Quantity decimal = new Quantity(BigDecimal.valueOf(bytes), Notation.DECIMAL);
        return decimal.toString().length() < binary.toString().length() ? decimal : binary;
    }

    /** The value rounded up to a whole number, such as bytes. Saturates at the range of a long. */
    public long value() {
        return saturate(amount.setScale(0, RoundingMode.UP)).longValue();
    }

    /** The value in thousandths, such as millicores, rounded up. Saturates at the range of a long. */
    public long millis() {
        return saturate(amount.scaleByPowerOfTen(3).setScale(0, RoundingMode.UP))
                .longValue();
    }

    public int signum() {
        return amount.signum();
    }

    public boolean isWhole() {
        return amount.scale() <= 0;
    }

    public Quantity plus(Quantity other) {
        return new Quantity(amount.add(other.amount), signum() == 0 ? other.notation : notation);
    }

    public Quantity minus(Quantity other) {
        return new Quantity(amount.subtract(other.amount), notation);
    }

    public Quantity max(Quantity other) {
        return compareTo(other) >= 0 ? this : other;
    }

    /** The API server stores no resource more finely than in thousandths. */
    public Quantity roundedUpToMillis() {
        return amount.scale() <= 3 ? this : new Quantity(amount.setScale(3, RoundingMode.UP), notation);
    }

    @Override
    public int compareTo(Quantity other) {
        return amount.compareTo(other.amount);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Quantity that && compareTo(that) == 0;
    }

    @Override
    public int hashCode() {
        return amount.hashCode();
    }

    /** The canonical spelling: the same family of suffixes, and the largest that leaves a whole number. */
    @JsonValue
    @Override
    public String toString() {
        if (signum() == 0) {
            return "0";
        }
        if (notation == Notation.BINARY && isWhole() && amount.abs().compareTo(BigDecimal.valueOf(1024)) >= 0) {
            BigInteger whole = amount.toBigInteger();
            int power = Math.min(whole.getLowestSetBit() / 10, BINARY_SUFFIXES.size() - 1);
            return whole.shiftRight(10 * power) + BINARY_SUFFIXES.get(power);
        }
        int exponent = 3 * Math.floorDiv(-amount.scale(), 3);
        String mantissa = amount.scaleByPowerOfTen(-exponent).toPlainString();
        int suffix = (exponent + NANO_DIGITS) / 3;
        if (notation == Notation.EXPONENT || suffix >= DECIMAL_SUFFIXES.size()) {
            return exponent == 0 ? mantissa : mantissa + "e" + exponent;
        }
        return mantissa + DECIMAL_SUFFIXES.get(suffix);
    }

    private static Quantity toNanos(BigDecimal amount, Notation notation) {
        return new Quantity(
                amount.scale() > NANO_DIGITS ? amount.setScale(NANO_DIGITS, RoundingMode.UP) : amount, notation);
    }

    private static BigDecimal saturate(BigDecimal amount) {
        return amount.min(LONG_MAX).max(LONG_MAX.negate());
    }
}
