package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** Reads optional fields of a JSON object. As in Kubernetes, null and the empty string mean absent. */
final class JsonFields {
    private JsonFields() {}

    static Optional<String> text(JsonNode parent, String name) {
        JsonNode node = parent.path(name);
        return node.isValueNode() && !node.isNull() && !node.asText().isEmpty()
                ? Optional.of(node.asText())
                : Optional.empty();
    }

    /** A copy that equals any other of the same content. A parser gives small numbers a type of their own. */
    static JsonNode withLongs(JsonNode json) {
        if (json.isObject()) {
            ObjectNode copy = JsonNodeFactory.instance.objectNode();
            json.forEachEntry((name, value) -> copy.set(name, withLongs(value)));
            return copy;
        }
        if (json.isArray()) {
            return JsonNodeFactory.instance
                    .arrayNode()
                    .addAll(json.valueStream().map(JsonFields::withLongs).toList());
        }
        return json.isInt() ? JsonNodeFactory.instance.numberNode(json.longValue()) : json;
    }

    static OptionalInt integer(JsonNode parent, String name) {
        return parent.path(name).isNumber() ? OptionalInt.of(parent.path(name).asInt()) : OptionalInt.empty();
    }

    static String textOrEmpty(JsonNode parent, String name) {
        return text(parent, name).orElse("");
    }

    /** The constant that the field names, or else {@code fallback}. */
    static <T extends Enum<T>> T constant(JsonNode parent, String name, T fallback) {
        return ApiNames.find(fallback.getDeclaringClass().getEnumConstants(), textOrEmpty(parent, name))
                .orElse(fallback);
    }

    static OptionalLong number(JsonNode parent, String name) {
        JsonNode node = parent.path(name);
        return node.isNumber() ? OptionalLong.of(node.longValue()) : OptionalLong.empty();
    }

    static Optional<Duration> seconds(JsonNode parent, String name) {
        // Callers add these to clock readings in nanoseconds; a century stands in for anything longer.
        long century = Duration.ofDays(36_500).toSeconds();
        JsonNode node = parent.path(name);
        return node.isNumber()
                ? Optional.of(Duration.ofSeconds(Math.min(node.longValue(), century)))
                : Optional.empty();
    }

    static Optional<Boolean> flag(JsonNode parent, String name) {
        JsonNode node = parent.path(name);
        return node.isBoolean() ? Optional.of(node.booleanValue()) : Optional.empty();
    }

    static <T> Optional<T> object(JsonNode parent, String name, Function<JsonNode, T> read) {
        JsonNode node = parent.path(name);
        return node.isObject() ? Optional.of(read.apply(node)) : Optional.empty();
    }

    static <T> List<T> list(JsonNode parent, String name, Function<JsonNode, T> read) {
        List<T> items = new ArrayList<>();
        for (JsonNode item : parent.path(name)) {
            items.add(read.apply(item));
        }
        return List.copyOf(items);
    }

    static List<String> texts(JsonNode parent, String name) {
        return list(parent, name, JsonNode::asText);
    }

    /** From a list of objects that each have a name and a value, in its order. */
    static Map<String, String> namedValues(JsonNode parent, String name) {
        Map<String, String> values = new LinkedHashMap<>();
        parent.path(name).forEach(it -> values.put(textOrEmpty(it, "name"), textOrEmpty(it, "value")));
        return values.isEmpty() ? Map.of() : Collections.unmodifiableMap(values);
    }

    static <T> Map<String, T> map(JsonNode parent, String name, Function<String, T> parse) {
        return map(parent.path(name), parse);
    }

    private static <T> Map<String, T> map(JsonNode node, Function<String, T> parse) {
        if (node.isEmpty()) {
            return Map.of();
        }
        Map<String, T> entries = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> entry : node.properties()) {
            entries.put(entry.getKey(), parse.apply(entry.getValue().asText()));
        }
        return Collections.unmodifiableMap(entries);
    }

    static Map<String, String> textMap(JsonNode parent, String name) {
        return textMap(parent.path(name));
    }

    static Map<String, String> textMap(JsonNode node) {
        return map(node, Function.identity());
    }
}
