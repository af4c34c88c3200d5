package io.cglet.agent.model.document;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * A parsed value with its line. A mapping's value has the line of its key.
 *
 * @param text a scalar as JSON would spell it
 * @param extent how much it stands for once aliases are expanded
 */
record Node(Type type, int line, String text, List<Node> items, Map<String, Node> fields, Extent extent) {
    enum Type {
        NULL("nothing"),
        BOOLEAN("a boolean"),
        NUMBER("a number"),
        STRING("text"),
        LIST("a list"),
        MAPPING("a mapping");

        final String description;

        Type(String description) {
            this.description = description;
        }
    }

    /** Keys count as nodes. */
    record Extent(int nodes, int characters, int depth) {
        static final Extent SCALAR = new Extent(1, 0, 0);
    }

    static final Node ABSENT = scalar(Type.NULL, 0, "");

    static Node scalar(Type type, int line, String text) {
        return new Node(type, line, text, List.of(), Map.of(), Extent.SCALAR);
    }

    Node at(int otherLine) {
        return otherLine == line ? this : new Node(type, otherLine, text, items, fields, extent);
    }

    int characters() {
        return text.length() + extent.characters();
    }

    JsonNode toJson() {
        JsonNodeFactory json = JsonNodeFactory.instance;
        return switch (type) {
            case NULL -> json.nullNode();
            case BOOLEAN -> json.booleanNode(text.equals("true"));
            case NUMBER -> asLong().isPresent() ? json.numberNode(asLong().getAsLong()) : json.textNode(text);
            case STRING -> json.textNode(text);
            case LIST -> {
                ArrayNode array = json.arrayNode(items.size());
                for (Node item : items) {
                    array.add(item.toJson());
                }
                yield array;
            }
            case MAPPING -> {
                ObjectNode object = json.objectNode();
                for (Map.Entry<String, Node> field : fields.entrySet()) {
                    object.set(field.getKey(), field.getValue().toJson());
                }
                yield object;
            }
        };
    }

    OptionalLong asLong() {
        try {
            return type == Type.NUMBER ? OptionalLong.of(Long.parseLong(text)) : OptionalLong.empty();
        } catch (NumberFormatException e) {
            return OptionalLong.empty();
        }
    }
}
