package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A container's {@code securityContext}. What it sets wins over the pod's. */
public record SecurityContext(
        OptionalLong runAsUser,
        OptionalLong runAsGroup,
        Optional<Boolean> runAsNonRoot,
        Optional<Boolean> allowPrivilegeEscalation,
        Capabilities capabilities) {

    /** Names as the manifest has them, such as {@code NET_ADMIN} or {@code ALL}. */
    public record Capabilities(List<String> add, List<String> drop) {}

    static SecurityContext of(JsonNode json) {
        JsonNode capabilities = json.path("capabilities");
        return new SecurityContext(
                JsonFields.number(json, "runAsUser"),
                JsonFields.number(json, "runAsGroup"),
                JsonFields.flag(json, "runAsNonRoot"),
                JsonFields.flag(json, "allowPrivilegeEscalation"),
                new Capabilities(JsonFields.texts(capabilities, "add"), JsonFields.texts(capabilities, "drop")));
    }
}
