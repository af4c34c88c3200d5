package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A pod's {@code securityContext}. */
public record PodSecurityContext(
        OptionalLong runAsUser,
        OptionalLong runAsGroup,
        Optional<Boolean> runAsNonRoot,
        List<Long> supplementalGroups,
        OptionalLong fsGroup) {

    static PodSecurityContext of(JsonNode json) {
        return new PodSecurityContext(
                JsonFields.number(json, "runAsUser"),
                JsonFields.number(json, "runAsGroup"),
                JsonFields.flag(json, "runAsNonRoot"),
                JsonFields.list(json, "supplementalGroups", JsonNode::asLong),
                JsonFields.number(json, "fsGroup"));
    }
}
