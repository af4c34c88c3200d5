package io.cglet.agent.model.document;

import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Quantity;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The types at the leaves of a {@link Schema}. Errors for text and base64 never quote the value, which may be secret. */
final class ScalarTypes {
    private static final Pattern NUMBER_AND_UNIT = Pattern.compile("([0-9.]{1,20}) *([A-Za-z]{0,12})");

    private ScalarTypes() {}

    static void check(Field field, String type) {
        switch (type) {
            case "any" -> {}
            case "string" -> isText(field);
            case "boolean" -> expect(field, Node.Type.BOOLEAN, "true or false");
            case "number" -> expect(field, Node.Type.NUMBER, "a number");
            case "int32" -> integer(field, Integer.MIN_VALUE, Integer.MAX_VALUE);
            case "int64" -> integer(field, Long.MIN_VALUE, Long.MAX_VALUE);
            case "IntOrString" -> {
                if (field.node().type() != Node.Type.STRING) {
                    integer(field, Integer.MIN_VALUE, Integer.MAX_VALUE);
                }
            }
            case "Quantity" -> quantity(field);
            case "Duration" -> field.parse(GoDuration::parse);
            case "Time" -> time(field);
            case "byte" -> base64(field);
            default -> oneOf(field, List.of(type.split("\\|", -1)));
        }
    }

    private static boolean isText(Field field) {
        Node.Type found = field.node().type();
        if (found != Node.Type.STRING) {
            field.error("must be text, but YAML reads it as " + found.description, "put it in quotes");
        }
        return found == Node.Type.STRING;
    }

    private static boolean expect(Field field, Node.Type type, String description) {
        Node.Type found = field.node().type();
        if (found != type) {
            boolean quoted = found == Node.Type.STRING
                    && Scalars.resolve(field.text(), 0).type() == type;
            field.error("must be " + description + ", not " + found.description, quoted ? "remove the quotes" : "");
        }
        return found == type;
    }

    private static void integer(Field field, long least, long most) {
        if (expect(field, Node.Type.NUMBER, "a whole number") && field.integer().isEmpty()) {
            field.error(field.text() + " is not a whole number that fits in 64 bits", "");
        }
        field.requireRange(least, most);
    }

    private static void quantity(Field field) {
        Node.Type found = field.node().type();
        if (found != Node.Type.STRING && found != Node.Type.NUMBER) {
            field.error(
                    "must be a quantity such as 250m or 64Mi, not " + found.description,
                    field.isMapping() ? "check the indentation: requests and limits go side by side" : "");
            return;
        }
        try {
            Quantity.parse(field.text().strip());
        } catch (IllegalArgumentException e) {
            field.error("\"" + field.text() + "\" " + e.getMessage(), quantityAdvice(field));
        }
    }

    private static String quantityAdvice(Field field) {
        boolean cpu = field.name().equals("cpu");
        Matcher parts = NUMBER_AND_UNIT.matcher(field.text().strip());
        if (parts.matches() && !parts.group(2).isEmpty()) {
            String unit = parts.group(2).toUpperCase(Locale.ROOT);
            if (cpu && unit.matches("M|MI|MILLI.*|V?CPUS?|CORES?")) {
                return Spelling.didYouMean(parts.group(1) + (unit.startsWith("M") ? "m" : ""));
            }
            if (!cpu && unit.matches("[KMGTPE]I?B?")) {
                return Spelling.didYouMean(parts.group(1) + unit.charAt(0) + "i");
            }
        }
        return cpu
                ? "write cores such as 2 or 0.5, or millicores such as 500m"
                : "write a number and a suffix, such as 512Mi or 1.5Gi";
    }

    private static void time(Field field) {
        try {
            OffsetDateTime.parse(field.text());
        } catch (DateTimeParseException e) {
            field.error("must be a time such as 2025-01-31T12:00:00Z", "");
        }
    }

    private static void base64(Field field) {
        if (isText(field) && !isBase64(field.text().replace("\n", "").replace("\r", ""))) {
            field.error(
                    "is not base64", "encode it, or put plain text under a Secret's stringData or a ConfigMap's data");
        }
    }

    private static boolean isBase64(String text) {
        try {
            Base64.getDecoder().decode(text);
            return text.length() % 4 == 0;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    /** The empty string asks for the default. */
    private static void oneOf(Field field, List<String> allowed) {
        boolean text = field.node().type() == Node.Type.STRING;
        if (!text || (field.hasText() && !allowed.contains(field.text()))) {
            field.error(
                    (text ? "\"" + field.text() + "\"" : field.node().type().description) + " is not allowed here",
                    Spelling.suggest(
                            field.text(),
                            allowed.stream().filter(name -> !name.isEmpty()).toList()));
        }
    }
}
