package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;

/** A name for a priority. It holds in every namespace, and its key is in the default one. */
public record PriorityClass(NamespacedName key, int value, boolean globalDefault, boolean preempts) implements Policy {
    public static PriorityClass of(JsonNode json) {
        return new PriorityClass(
                new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, JsonFields.textOrEmpty(json.path("metadata"), "name")),
                json.path("value").asInt(),
                json.path("globalDefault").asBoolean(),
                !JsonFields.textOrEmpty(json, "preemptionPolicy").equals("Never"));
    }
}
