package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** A pod's {@code securityContext}. */
public record PodSecurityContext(
        SecurityContext defaults,
        List<Long> supplementalGroups,
        boolean strictGroups,
        OptionalLong fsGroup,
        boolean fsGroupOnRootMismatch,
        Map<String, String> sysctls) {
    static PodSecurityContext of(JsonNode json) {
        return new PodSecurityContext(
                SecurityContext.of(json),
                JsonFields.list(json, "supplementalGroups", JsonNode::asLong),
                JsonFields.textOrEmpty(json, "supplementalGroupsPolicy").equals("Strict"),
                JsonFields.number(json, "fsGroup"),
                JsonFields.textOrEmpty(json, "fsGroupChangePolicy").equals("OnRootMismatch"),
                JsonFields.namedValues(json, "sysctls"));
    }

    /** The container's own fields, and the pod's where it sets none. */
    public SecurityContext effectiveFor(Container container) {
        return container.securityContext().withDefaults(defaults);
    }
}
