package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;

/** An object's {@code metadata}. */
public record ObjectMeta(String name, String namespace, Map<String, String> labels, Map<String, String> annotations) {
    public static final String DEFAULT_NAMESPACE = "default";

    static ObjectMeta of(JsonNode json) {
        return of(json, Nodes.textMap(json, "labels"), Nodes.textMap(json, "annotations"));
    }

    static ObjectMeta of(JsonNode json, Map<String, String> labels, Map<String, String> annotations) {
        return new ObjectMeta(
                Nodes.textOrEmpty(json, "name"),
                Nodes.text(json, "namespace").orElse(DEFAULT_NAMESPACE),
                labels,
                annotations);
    }

    public PodKey key() {
        return new PodKey(namespace, name);
    }
}
