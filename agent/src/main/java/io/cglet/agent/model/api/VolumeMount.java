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
                JsonFields.constant(json, "recursiveReadOnly", RecursiveReadOnly.DISABLED),
                JsonFields.constant(json, "mountPropagation", Propagation.NONE));
    }
}
