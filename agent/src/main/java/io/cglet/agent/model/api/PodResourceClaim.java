package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;

/**
 * An entry of a pod's {@code resourceClaims}.
 *
 * @param claimName empty if the claim is made from a template, in which case the pod's status names it
 */
public record PodResourceClaim(String name, Optional<String> claimName) {
    /** An entry of a container's {@code resources.claims}. Without a request, it stands for all of the claim's. */
    public record Use(String name, Optional<String> request) {
        static Use of(JsonNode json) {
            return new Use(JsonFields.textOrEmpty(json, "name"), JsonFields.text(json, "request"));
        }
    }

    static PodResourceClaim of(JsonNode json) {
        return new PodResourceClaim(JsonFields.textOrEmpty(json, "name"), JsonFields.text(json, "resourceClaimName"));
    }
}
