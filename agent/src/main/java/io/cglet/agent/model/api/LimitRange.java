package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Defaults and bounds for the pods of a namespace. */
public record LimitRange(NamespacedName key, List<Item> items) implements Policy {
    /** For each container or, if {@code ofPod}, for a pod's totals. All maps are by resource. */
    public record Item(
            boolean ofPod,
            Map<String, Quantity> min,
            Map<String, Quantity> max,
            Map<String, Quantity> defaultLimits,
            Map<String, Quantity> defaultRequests,
            Map<String, Quantity> maxRatio) {}

    /** With the API server's defaults. Items about volume claims are dropped, since there are none. */
    public static LimitRange of(JsonNode json) {
        List<Item> items = new ArrayList<>();
        for (JsonNode item : json.at("/spec/limits")) {
            String type = JsonFields.textOrEmpty(item, "type");
            Map<String, Quantity> min = JsonFields.map(item, "min", Quantity::parse);
            Map<String, Quantity> max = JsonFields.map(item, "max", Quantity::parse);
            Map<String, Quantity> ratio = JsonFields.map(item, "maxLimitRequestRatio", Quantity::parse);
            if (type.equals("Pod")) {
                items.add(new Item(true, min, max, Map.of(), Map.of(), ratio));
            } else if (type.equals("Container")) {
                Map<String, Quantity> limits = new TreeMap<>(max);
                limits.putAll(JsonFields.map(item, "default", Quantity::parse));
                Map<String, Quantity> requests = new TreeMap<>(min);
                requests.putAll(limits);
                requests.putAll(JsonFields.map(item, "defaultRequest", Quantity::parse));
                items.add(new Item(false, min, max, limits, requests, ratio));
            }
        }
        return new LimitRange(ObjectMeta.of(json.path("metadata")).key(), List.copyOf(items));
    }
}
