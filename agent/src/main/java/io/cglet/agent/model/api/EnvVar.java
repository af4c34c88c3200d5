package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Optional;

/** An environment variable. Its {@code value} is empty when it has a {@code valueFrom}. */
public record EnvVar(String name, String value, Optional<Source> valueFrom) {
    /** Where a value comes from. */
    public sealed interface Source {}

    /** A field of the pod, such as {@code metadata.name} or {@code metadata.labels['app']}. */
    public record FieldRef(String fieldPath) implements Source {}

    /** A request or limit such as {@code limits.memory}, in units of {@code divisor}, which is never zero. */
    public record ResourceFieldRef(Optional<String> containerName, String resource, Quantity divisor)
            implements Source {}

    /** One key of a ConfigMap in the pod's namespace. */
    public record ConfigMapKeyRef(String name, String key, boolean optional) implements Source {}

    /** One key of a Secret in the pod's namespace. */
    public record SecretKeyRef(String name, String key, boolean optional) implements Source {}

    /** One key of a file in an emptyDir of the pod, which an earlier container has written. */
    public record FileKeyRef(String volumeName, String path, String key, boolean optional) implements Source {}

    static EnvVar of(JsonNode json) {
        return new EnvVar(
                JsonFields.textOrEmpty(json, "name"),
                JsonFields.textOrEmpty(json, "value"),
                JsonFields.object(json, "valueFrom", EnvVar::source));
    }

    /** Reads a {@code valueFrom}, or an item of a downwardAPI volume. */
    static Source source(JsonNode json) {
        if (json.get("resourceFieldRef") instanceof ObjectNode ref) {
            Quantity divisor = Quantity.parse(JsonFields.text(ref, "divisor").orElse("0"));
            return new ResourceFieldRef(
                    JsonFields.text(ref, "containerName"),
                    JsonFields.textOrEmpty(ref, "resource"),
                    divisor.signum() == 0 ? Quantity.ofMillis(1000) : divisor);
        }
        if (json.get("configMapKeyRef") instanceof ObjectNode ref) {
            return new ConfigMapKeyRef(
                    JsonFields.textOrEmpty(ref, "name"),
                    JsonFields.textOrEmpty(ref, "key"),
                    ref.path("optional").asBoolean());
        }
        if (json.get("secretKeyRef") instanceof ObjectNode ref) {
            return new SecretKeyRef(
                    JsonFields.textOrEmpty(ref, "name"),
                    JsonFields.textOrEmpty(ref, "key"),
                    ref.path("optional").asBoolean());
        }
        if (json.get("fileKeyRef") instanceof ObjectNode ref) {
            return new FileKeyRef(
                    JsonFields.textOrEmpty(ref, "volumeName"),
                    JsonFields.textOrEmpty(ref, "path"),
                    JsonFields.textOrEmpty(ref, "key"),
                    ref.path("optional").asBoolean());
        }
        return new FieldRef(JsonFields.textOrEmpty(json.path("fieldRef"), "fieldPath"));
    }
}
