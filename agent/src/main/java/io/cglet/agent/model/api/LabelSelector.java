package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Requirements of labels, which must all hold. */
public record LabelSelector(List<Requirement> requirements) {
    private static final String NAME = "[-\\w./]";
    private static final Pattern TERM = Pattern.compile("(?<absent>!)?\\s*(?<key>" + NAME
            + "+)(?:\\s*(?<sign>==?|!=)\\s*(?<value>" + NAME + "*)|\\s+(?<set>in|notin)\\s*\\((?<values>[^()]*)\\))?");

    static LabelSelector of(JsonNode json) {
        List<Requirement> all =
                new ArrayList<>(JsonFields.list(json, "matchExpressions", it -> Requirement.of(it, "key")));
        JsonFields.textMap(json, "matchLabels")
                .forEach((key, value) -> all.add(new Requirement(key, Requirement.Operator.IN, List.of(value))));
        return new LabelSelector(List.copyOf(all));
    }

    /**
     * Reads what kubectl's {@code -l} takes.
     *
     * @throws IllegalArgumentException if the text is no selector
     */
    public static LabelSelector parse(String text) {
        // A comma within parentheses separates values.
        return new LabelSelector(
                text.isBlank()
                        ? List.of()
                        : Stream.of(text.split(",(?![^()]*\\))", -1))
                                .map(LabelSelector::requirement)
                                .toList());
    }

    private static Requirement requirement(String text) {
        Matcher term = TERM.matcher(text.strip());
        if (!term.matches() || (term.group("absent") != null && term.end("key") < term.end())) {
            throw new IllegalArgumentException(
                    "\"" + text + "\" is not a label selector; write one such as app=web, tier!=db or 'env in (a,b)'");
        }
        if (term.end("key") == term.end()) {
            return new Requirement(
                    term.group("key"),
                    term.group("absent") == null ? Requirement.Operator.EXISTS : Requirement.Operator.DOES_NOT_EXIST,
                    List.of());
        }
        boolean negated = "!=".equals(term.group("sign")) || "notin".equals(term.group("set"));
        String values = Objects.requireNonNullElse(term.group("values"), term.group("value"));
        return new Requirement(
                term.group("key"),
                negated ? Requirement.Operator.NOT_IN : Requirement.Operator.IN,
                Stream.of(values.split(",", -1)).map(String::strip).toList());
    }

    public boolean matches(Map<String, String> labels) {
        return requirements.stream().allMatch(it -> it.isMetBy(Optional.ofNullable(labels.get(it.key()))));
    }
}
