package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;

/** A ConfigMap or Secret of which every key becomes a variable, with {@code prefix} before its name. */
public record EnvFromSource(Kind kind, String name, String prefix, boolean optional) {
    /** What {@code name} names. */
    public enum Kind {
        CONFIG_MAP,
        SECRET
    }

    static EnvFromSource of(JsonNode json) {
        boolean secret = json.has("secretRef");
        JsonNode ref = json.path(secret ? "secretRef" : "configMapRef");
        return new EnvFromSource(
                secret ? Kind.SECRET : Kind.CONFIG_MAP,
                JsonFields.textOrEmpty(ref, "name"),
                JsonFields.textOrEmpty(json, "prefix"),
                ref.path("optional").asBoolean());
    }
}
