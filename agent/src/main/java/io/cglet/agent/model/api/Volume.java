package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import java.util.Optional;

/**
 * One of a pod's volumes.
 *
 * @param kind the field that gives its source, such as {@code configMap}
 */
public record Volume(String name, String kind, JsonNode source) {
    public static final String EMPTY_DIR = "emptyDir";

    static Volume of(JsonNode json) {
        String name = JsonFields.textOrEmpty(json, "name");
        return json.properties().stream()
                .filter(field -> field.getValue().isObject())
                .findFirst()
                .map(field -> new Volume(name, field.getKey(), field.getValue()))
                .orElseGet(() -> new Volume(name, EMPTY_DIR, JsonNodeFactory.instance.objectNode()));
    }

    public boolean isOnDisk() {
        return kind.equals(EMPTY_DIR) && JsonFields.text(source, "medium").isEmpty();
    }

    public boolean isImage() {
        return kind.equals("image");
    }

    public boolean isClaim() {
        return kind.equals("persistentVolumeClaim");
    }

    /** Whether it is the one with a token that the API server adds to each pod, and that a saved manifest still has. */
    public boolean isApiAccess() {
        return kind.equals("projected") && name.startsWith("kube-api-access-");
    }

    /** Whether its files are made from Kubernetes' objects. */
    public boolean isProjected() {
        return List.of("configMap", "secret", "downwardAPI", "projected").contains(kind);
    }

    public Optional<Quantity> sizeLimit() {
        return JsonFields.text(source, "sizeLimit").map(Quantity::parse).filter(limit -> limit.signum() > 0);
    }
}
