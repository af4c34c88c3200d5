package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.Optional;

/** Requests and limits by resource name. */
public record ResourceRequirements(Map<String, Quantity> requests, Map<String, Quantity> limits) {
    public static final String CPU = "cpu";
    public static final String MEMORY = "memory";
    public static final String STORAGE = "ephemeral-storage";
    public static final String HUGE_PAGES = "hugepages-";

    static ResourceRequirements of(JsonNode json) {
        return new ResourceRequirements(
                JsonFields.map(json, "requests", Quantity::parse), JsonFields.map(json, "limits", Quantity::parse));
    }

    /** The request, or zero, which Kubernetes treats as none. */
    public Quantity request(String resource) {
        return requests.getOrDefault(resource, Quantity.ZERO);
    }

    /** The limit, or zero, which Kubernetes treats as none. */
    public Quantity limit(String resource) {
        return limits.getOrDefault(resource, Quantity.ZERO);
    }

    /** The resource that stands for huge pages of this size. */
    public static String hugePages(long pageBytes) {
        return HUGE_PAGES + Quantity.ofBytes(pageBytes);
    }

    /** The size of page that a resource stands for, if it is one of those. */
    public static Optional<Long> hugePageBytes(String resource) {
        return Optional.of(resource)
                .filter(name -> name.startsWith(HUGE_PAGES))
                .map(name -> Quantity.parse(name.substring(HUGE_PAGES.length())).value());
    }
}
