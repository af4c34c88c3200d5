package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;

/** A core/v1 ConfigMap. Environment variables come from {@code data} alone; {@code binaryData} stays in base64. */
public record ConfigMap(
        ObjectMeta metadata,
        Map<String, String> data,
        Map<String, String> binaryData,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean immutable) {
    /** Reads a document that was validated before. */
    public static ConfigMap of(JsonNode document) {
        return new ConfigMap(
                ObjectMeta.of(document.path("metadata")),
                JsonFields.textMap(document, "data"),
                JsonFields.textMap(document, "binaryData"),
                document.path("immutable").asBoolean());
    }

    /** Whether only their metadata differs, which is all that an edit of an immutable one may change. */
    public boolean hasContentOf(ConfigMap other) {
        return immutable == other.immutable && data.equals(other.data) && binaryData.equals(other.binaryData);
    }

    public NamespacedName key() {
        return metadata.key();
    }
}
