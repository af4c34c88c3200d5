package io.cglet.agent.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;

/** Requests and limits by resource name. */
public record ResourceRequirements(Map<String, Quantity> requests, Map<String, Quantity> limits) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";

    static ResourceRequirements of(JsonNode json) {
        return new ResourceRequirements(
                Nodes.map(json, "requests", Quantity::parse), Nodes.map(json, "limits", Quantity::parse));
    }

    /** The request, or zero, which Kubernetes treats as none. */
    public Quantity request(String resource) {
        return requests.getOrDefault(resource, Quantity.ZERO);
    }

    /** The limit, or zero, which Kubernetes treats as none. */
    public Quantity limit(String resource) {
        return limits.getOrDefault(resource, Quantity.ZERO);
    }
}
