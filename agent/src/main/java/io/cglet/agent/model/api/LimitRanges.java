package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What LimitRanges do to a pod, by the rules of the API server's LimitRanger. */
public final class LimitRanges {
    private LimitRanges() {}

    /** Where two ranges have a default for one resource, the first wins. */
    static void fillIn(ObjectNode pod, List<LimitRange> ranges) {
        List<String> filled = new ArrayList<>();
        for (String list : List.of("initContainers", "containers")) {
            for (JsonNode container : pod.path("spec").path(list)) {
                ranges.stream().flatMap(range -> range.items().stream()).forEach(item -> {
                    fillIn(container, "request", item.defaultRequests(), filled);
                    fillIn(container, "limit", item.defaultLimits(), filled);
                });
            }
        }
        if (!filled.isEmpty()) {
            pod.withObject("/metadata/annotations")
                    .put("kubernetes.io/limit-ranger", "LimitRanger plugin set: " + String.join("; ", filled));
        }
    }

    private static void fillIn(JsonNode container, String side, Map<String, Quantity> defaults, List<String> filled) {
        List<String> missing = defaults.keySet().stream()
                .filter(resource ->
                        !container.path("resources").path(side + "s").has(resource))
                .sorted()
                .toList();
        missing.forEach(resource ->
                container.withObject("/resources/" + side + "s").put(resource, String.valueOf(defaults.get(resource))));
        if (!missing.isEmpty()) {
            filled.add(String.join(", ", missing) + " " + side + " for container "
                    + container.path("name").asText());
        }
    }

    /** The first rule that a pod with its defaults breaks. */
    public static Optional<String> violation(Pod pod, List<LimitRange> ranges) {
        return ranges.stream()
                .flatMap(range -> range.items().stream()
                        .flatMap(item -> violations(pod.spec(), item))
                        .map(why -> why + " (LimitRange " + range.key().name() + ")"))
                .findFirst();
    }

    private static Stream<String> violations(PodSpec spec, LimitRange.Item item) {
        if (!item.ofPod()) {
            return spec.allContainers().stream()
                    .flatMap(it -> violations("container " + it.name(), it.resources(), item).stream());
        }
        Map<String, Quantity> requests = new HashMap<>(spec.containerRequests());
        Map<String, Quantity> limits = new HashMap<>(spec.containerLimits());
        requests.putAll(spec.resources().requests());
        limits.putAll(spec.resources().limits());
        return violations("the pod", new ResourceRequirements(requests, limits), item).stream();
    }

    private static List<String> violations(String who, ResourceRequirements stated, LimitRange.Item item) {
        List<String> found = new ArrayList<>();
        stated.limits().forEach((resource, limit) -> {
            if (item.defaultLimits().containsKey(resource)
                    && stated.request(resource).compareTo(limit) > 0) {
                found.add(who + " requests " + stated.request(resource) + " of " + resource
                        + ", above its default limit of " + limit);
            }
        });
        item.min().forEach((resource, min) -> {
            if (stated.request(resource).compareTo(min) < 0) {
                found.add("the minimum " + resource + " is " + min + ", but " + who + " requests "
                        + stated.request(resource));
            }
        });
        item.max().forEach((resource, max) -> {
            if (!stated.limits().containsKey(resource)
                    || stated.limit(resource).max(stated.request(resource)).compareTo(max) > 0) {
                found.add("the maximum " + resource + " is " + max + ", but " + who + " has "
                        + figures(stated, resource));
            }
        });
        item.maxRatio().forEach((resource, ratio) -> {
            double request = (double) stated.request(resource).millis();
            double limit = (double) stated.limit(resource).millis();
            if (request == 0 || limit == 0 || limit * 1000 > request * (double) ratio.millis()) {
                found.add("a " + resource + " limit may be " + ratio + " times its request, but " + who + " has "
                        + figures(stated, resource));
            }
        });
        return found;
    }

    private static String figures(ResourceRequirements stated, String resource) {
        return "a request of " + stated.request(resource) + " and "
                + (stated.limits().containsKey(resource) ? "a limit of " + stated.limit(resource) : "no limit");
    }
}
