package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;

/** An object's {@code metadata}. */
public record ObjectMeta(String name, String namespace, Map<String, String> labels, Map<String, String> annotations) {
    public static final String DEFAULT_NAMESPACE = "default";

    static ObjectMeta of(JsonNode json) {
        return of(json, JsonFields.textMap(json, "labels"), JsonFields.textMap(json, "annotations"));
    }

    static ObjectMeta of(JsonNode json, Map<String, String> labels, Map<String, String> annotations) {
        return new ObjectMeta(
                JsonFields.textOrEmpty(json, "name"),
                JsonFields.text(json, "namespace").orElse(DEFAULT_NAMESPACE),
                labels,
                annotations);
    }

    public NamespacedName key() {
        return new NamespacedName(namespace, name);
    }
}
