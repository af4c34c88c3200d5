package io.cglet.agent.model.document;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Types unquoted scalars as kubectl's YAML 1.1 library does, which differs from SnakeYAML on y, n, 0o7 and 1:30. */
final class Scalars {
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
    private static final Set<String> TRUES =
            Set.of("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON");
    private static final Set<String> FALSES =
            Set.of("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF");
    private static final Pattern INTEGER =
            Pattern.compile("([-+]?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0[oO]?([0-7]+)|([0-9]+))");
    private static final int[] RADIX_OF_GROUP = {0, 0, 16, 2, 8, 10};
    private static final Pattern FLOAT = Pattern.compile("[-+]?(\\.[0-9]+|[0-9]+(\\.[0-9]*)?)([eE][-+]?[0-9]+)?");
    private static final Pattern NOT_FINITE = Pattern.compile("[-+]?\\.(inf|Inf|INF)|\\.(nan|NaN|NAN)");
    /** A longer run of digits is beyond a double, and so is text. */
    private static final int MAX_NUMBER_LENGTH = 309;

    private Scalars() {}

    static Node resolve(String text, int line) {
        if (NULLS.contains(text)) {
            return Node.scalar(Node.Type.NULL, line, "");
        }
        if (TRUES.contains(text) || FALSES.contains(text)) {
            return Node.scalar(Node.Type.BOOLEAN, line, String.valueOf(TRUES.contains(text)));
        }
        Optional<String> number = "+-.0123456789".indexOf(text.charAt(0)) >= 0 && text.length() <= MAX_NUMBER_LENGTH
                ? decimal(text.replace("_", ""))
                : Optional.empty();
        return Node.scalar(number.isPresent() ? Node.Type.NUMBER : Node.Type.STRING, line, number.orElse(text));
    }

    private static Optional<String> decimal(String text) {
        Matcher integer = INTEGER.matcher(text);
        if (integer.matches()) {
            int group = 2;
            while (integer.group(group) == null) {
                group++;
            }
            return Optional.of(
                    new BigInteger(integer.group(1) + integer.group(group), RADIX_OF_GROUP[group]).toString());
        }
        if (FLOAT.matcher(text).matches() && Double.isFinite(Double.parseDouble(text))) {
            return Optional.of(BigDecimal.valueOf(Double.parseDouble(text))
                    .stripTrailingZeros()
                    .toPlainString());
        }
        return NOT_FINITE.matcher(text).matches() ? Optional.of(text) : Optional.empty();
    }
}
