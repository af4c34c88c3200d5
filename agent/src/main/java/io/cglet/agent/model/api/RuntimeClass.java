package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;

/** A name for one of the container runtime's handlers. It holds in every namespace, and its key is in the default one. */
public record RuntimeClass(
        PodKey key,
        String handler,
        Map<String, String> overhead,
        Map<String, String> nodeSelector,
        List<JsonNode> tolerations)
        implements Policy {
    public static RuntimeClass of(JsonNode json) {
        return new RuntimeClass(
                new PodKey(ObjectMeta.DEFAULT_NAMESPACE, Nodes.textOrEmpty(json.path("metadata"), "name")),
                Nodes.textOrEmpty(json, "handler"),
                Nodes.textMap(json.path("overhead"), "podFixed"),
                Nodes.textMap(json.path("scheduling"), "nodeSelector"),
                Nodes.list(json.path("scheduling"), "tolerations", toleration -> toleration));
    }

    /** Adds what the API server's admission would, to the spec of a pod that names this class. */
    public void applyTo(ObjectNode spec) {
        if (!spec.has("overhead")) {
            overhead.forEach(
                    (name, amount) -> spec.withObjectProperty("overhead").put(name, amount));
        }
        nodeSelector.forEach(
                (name, value) -> spec.withObjectProperty("nodeSelector").put(name, value));
        tolerations.forEach(toleration -> spec.withArrayProperty("tolerations").add(toleration));
    }
}
