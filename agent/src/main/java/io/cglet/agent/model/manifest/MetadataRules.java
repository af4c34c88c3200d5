package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Labels, annotations and selectors. */
final class MetadataRules {
    private static final int MAX_ANNOTATION_BYTES = 256 * 1024;
    private static final String PREFIX = "cglet/";
    private static final String MISMATCH = "the selector does not match the template's labels";

    private MetadataRules() {}

    static void check(Field metadata) {
        Names.DNS_LABEL.check(metadata.get("namespace"));
        labels(metadata.get("labels"));
        long bytes = 0;
        for (Field annotation : metadata.get("annotations").entries()) {
            if (!Names.QUALIFIED.allows(annotation.name().toLowerCase(Locale.ROOT))) {
                Names.QUALIFIED.check(annotation, annotation.name());
            }
            bytes += annotation.name().length() + annotation.text().getBytes(UTF_8).length;
        }
        if (bytes > MAX_ANNOTATION_BYTES) {
            metadata.get("annotations").error("are larger than the limit of 256 KiB", "");
        }
    }

    static void labels(Field labels) {
        for (Field label : labels.entries()) {
            Names.QUALIFIED.check(label, label.name());
            Names.LABEL_VALUE.check(label);
        }
    }

    /** A misspelt key is an error, since the limit that it asks for would not be enforced. */
    static void podAnnotations(Field metadata) {
        for (Field annotation : metadata.get("annotations").entries()) {
            String key = annotation.name();
            if (PodAnnotations.KEYS.contains(key)) {
                annotation.parse(text -> PodAnnotations.of(Map.of(key, text)));
            } else if (key.toLowerCase(Locale.ROOT).startsWith(PREFIX) && !PodAnnotations.REPORTED.contains(key)) {
                annotation.error("unknown cglet annotation", Spelling.suggest(key, PodAnnotations.KEYS));
            } else {
                Spelling.within(key.startsWith("cglet") ? 3 : 1, key, PodAnnotations.KEYS)
                        .ifPresent(meant ->
                                annotation.warn("is not one of cglet's annotations", Spelling.didYouMean(meant)));
            }
        }
        misplacedAnnotations(metadata.get("labels"), metadata.get("annotations"));
    }

    static void misplacedAnnotations(Field wrongPlace, Field rightPlace) {
        for (String key : PodAnnotations.KEYS) {
            if (wrongPlace.get(key).isPresent() && !rightPlace.get(key).isPresent()) {
                wrongPlace.get(key).warn("has no effect here", "move it to " + rightPlace.path());
            }
        }
    }

    static void selector(Field selector, Field labels) {
        if (!selector.isPresent()) {
            return;
        }
        List<Field> wanted = selector.get("matchLabels").entries();
        List<Field> expressions = selector.get("matchExpressions").items();
        if (selector.size() == 1 || (wanted.isEmpty() && expressions.isEmpty() && hasOnlyKnownKeys(selector))) {
            selector.error("is empty", "list the template's labels under matchLabels");
        }
        matchLabels(selector.get("matchLabels"), labels);
        for (Field expression : expressions) {
            expression(expression);
            String key = expression.get("key").text();
            boolean listed = labels.get(key).exists()
                    && expression.get("values").items().stream()
                            .anyMatch(value -> value.is(labels.get(key).text()));
            boolean matches = switch (expression.get("operator").text()) {
                case "In" -> listed;
                case "NotIn" -> !listed;
                case "Exists" -> labels.get(key).exists();
                case "DoesNotExist" -> !labels.get(key).exists();
                default -> true;
            };
            if (!matches) {
                expression.error(MISMATCH, "change it or " + labels.path());
            }
        }
    }

    static void matchLabels(Field wanted, Field labels) {
        labels(wanted);
        for (Field label : wanted.entries()) {
            if (!labels.get(label.name()).exists() || !labels.get(label.name()).is(label.text())) {
                label.error(MISMATCH, "put \"" + label.name() + ": " + label.text() + "\" in " + labels.path());
            }
        }
    }

    private static boolean hasOnlyKnownKeys(Field selector) {
        return selector.entries().stream()
                .allMatch(entry ->
                        entry.name().equals("matchLabels") || entry.name().equals("matchExpressions"));
    }

    /** A requirement of a label selector or of a node selector. */
    static void expression(Field expression) {
        Names.QUALIFIED.check(expression.get("key"));
        String operator = expression.get("operator").text();
        Field values = expression.get("values");
        int count = values.items().size();
        if (operator.endsWith("In") && count == 0) {
            values.error("is required with the operator " + operator, "");
        } else if (operator.contains("Exist") && count > 0) {
            values.error("cannot be set with the operator " + operator, "remove it");
        } else if ((operator.equals("Gt") || operator.equals("Lt")) && count != 1) {
            values.error("must hold one value with the operator " + operator, "");
        }
    }
}
