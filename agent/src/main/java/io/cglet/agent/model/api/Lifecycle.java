package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;

/** A container's hooks, and the name of the signal that stops it, such as {@code SIGQUIT} or {@code SIGRTMIN+3}. */
public record Lifecycle(Optional<Action> postStart, Optional<Action> preStop, Optional<String> stopSignal) {
    static Lifecycle of(JsonNode json) {
        return new Lifecycle(
                JsonFields.object(json, "postStart", Action::of),
                JsonFields.object(json, "preStop", Action::of),
                JsonFields.text(json, "stopSignal"));
    }
}
