package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A name for one of the container runtime's handlers. It holds in every namespace, and its key is in the default one. */
public record RuntimeClass(
        NamespacedName key,
        String handler,
        Map<String, String> overhead,
        Map<String, String> nodeSelector,
        List<JsonNode> tolerations)
        implements Policy {
    public static RuntimeClass of(JsonNode json) {
        return new RuntimeClass(
                new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, JsonFields.textOrEmpty(json.path("metadata"), "name")),
                JsonFields.textOrEmpty(json, "handler"),
                JsonFields.textMap(json.path("overhead"), "podFixed"),
                JsonFields.textMap(json.path("scheduling"), "nodeSelector"),
                JsonFields.list(json.path("scheduling"), "tolerations", toleration -> toleration));
    }

    /** Adds what the API server's admission would, to the spec of a pod that names this class. */
    public void applyTo(ObjectNode spec) {
        if (!spec.has("overhead")) {
            overhead.forEach(
                    (name, amount) -> spec.withObjectProperty("overhead").put(name, amount));
        }
        nodeSelector.forEach(
                (name, value) -> spec.withObjectProperty("nodeSelector").putIfAbsent(name, TextNode.valueOf(value)));
        tolerations.forEach(toleration -> spec.withArrayProperty("tolerations").add(toleration));
    }

    /** Where the pod's own {@code nodeSelector} has another value, for which the API server rejects it. */
    public Optional<String> conflictWith(Pod pod) {
        Map<String, String> own = JsonFields.textMap(pod.document().path("spec"), "nodeSelector");
        return nodeSelector.entrySet().stream()
                .filter(it -> !own.getOrDefault(it.getKey(), it.getValue()).equals(it.getValue()))
                .findFirst()
                .map(it -> "its nodeSelector conflicts with " + it + " of the RuntimeClass \"" + key.name() + "\"");
    }
}
