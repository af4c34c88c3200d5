package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;

/** One expression of a node selector or of a quota's scope selector. */
public record Requirement(String key, Operator operator, List<String> values) {
    public enum Operator {
        IN,
        NOT_IN,
        EXISTS,
        DOES_NOT_EXIST,
        GT,
        LT;

        static Operator named(String name) {
            return ApiNames.find(values(), name)
                    .orElseThrow(() -> new IllegalArgumentException("unknown operator " + name));
        }

        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    static Requirement of(JsonNode json, String keyField) {
        return new Requirement(
                JsonFields.textOrEmpty(json, keyField),
                Operator.named(JsonFields.textOrEmpty(json, "operator")),
                JsonFields.texts(json, "values"));
    }

    /** Takes the value that the key has, if it has one. */
    public boolean isMetBy(Optional<String> value) {
        return switch (operator) {
            case IN -> value.filter(values::contains).isPresent();
            case NOT_IN -> value.filter(values::contains).isEmpty();
            case EXISTS -> value.isPresent();
            case DOES_NOT_EXIST -> value.isEmpty();
            case GT -> order(value) > 0;
            case LT -> order(value) < 0;
        };
    }

    /** Zero, which meets neither comparison, unless both sides are whole numbers. */
    private int order(Optional<String> value) {
        try {
            return Long.compare(Long.parseLong(value.orElse("")), Long.parseLong(String.join(",", values)));
        } catch (NumberFormatException e) {
            return 0;
        }
    }

    @Override
    public String toString() {
        return key + " " + operator + (values.isEmpty() ? "" : " " + values);
    }
}
