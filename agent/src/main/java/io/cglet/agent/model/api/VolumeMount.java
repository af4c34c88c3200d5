package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;

/** Where a container has one of its pod's volumes. At most one of the two sub-paths is not empty. */
public record VolumeMount(
        String name,
        String mountPath,
        String subPath,
        String subPathExpr,
        boolean readOnly,
        RecursiveReadOnly recursiveReadOnly,
        Propagation propagation) {
    public enum RecursiveReadOnly {
        DISABLED,
        IF_POSSIBLE,
        ENABLED
    }

    public enum Propagation {
        NONE,
        HOST_TO_CONTAINER,
        BIDIRECTIONAL
    }

    static VolumeMount of(JsonNode json) {
        return new VolumeMount(
                JsonFields.textOrEmpty(json, "name"),
                JsonFields.textOrEmpty(json, "mountPath"),
                JsonFields.textOrEmpty(json, "subPath"),
                JsonFields.textOrEmpty(json, "subPathExpr"),
                json.path("readOnly").asBoolean(),
                switch (JsonFields.textOrEmpty(json, "recursiveReadOnly")) {
                    case "Enabled" -> RecursiveReadOnly.ENABLED;
                    case "IfPossible" -> RecursiveReadOnly.IF_POSSIBLE;
                    default -> RecursiveReadOnly.DISABLED;
                },
                switch (JsonFields.textOrEmpty(json, "mountPropagation")) {
                    case "HostToContainer" -> Propagation.HOST_TO_CONTAINER;
                    case "Bidirectional" -> Propagation.BIDIRECTIONAL;
                    default -> Propagation.NONE;
                });
    }
}
