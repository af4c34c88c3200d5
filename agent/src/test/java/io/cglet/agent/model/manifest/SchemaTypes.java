package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import java.util.List;
import java.util.Map;

/** The types in schema.json, for tests that walk all of them. */
final class SchemaTypes {
    private static final JsonNode TYPES =
            Io.get(() -> Json.MAPPER.readTree(ManifestReader.class.getResourceAsStream("schema.json")));

    /** One field of a type. {@code value} is the type of its value, as the schema spells it. */
    record Member(String owner, String name, String value, boolean required) {
        boolean isList() {
            return value.startsWith("list<");
        }

        /** The type of the value, or of a list's items. */
        String element() {
            return isList() ? value.substring("list<".length(), value.length() - 1) : value;
        }

        @Override
        public String toString() {
            return owner + "." + name;
        }
    }

    private SchemaTypes() {}

    static boolean isObject(String type) {
        return TYPES.has(type);
    }

    /** Empty for a scalar or a map. */
    static List<Member> membersOf(String type) {
        return TYPES.path(type)
                .propertyStream()
                .map(it -> new Member(
                        type,
                        it.getKey().replace("!", ""),
                        it.getValue().asText(),
                        it.getKey().endsWith("!")))
                .toList();
    }

    /** The types that a document can have. */
    static List<String> kinds() {
        return TYPES.propertyStream()
                .filter(it -> it.getValue().has("kind") && it.getValue().has("metadata"))
                .map(Map.Entry::getKey)
                .toList();
    }
}
