package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Defaults and bounds for the pods of a namespace. */
public record LimitRange(PodKey key, List<Item> items) implements Policy {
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
            String type = Nodes.textOrEmpty(item, "type");
            Map<String, Quantity> min = Nodes.map(item, "min", Quantity::parse);
            Map<String, Quantity> max = Nodes.map(item, "max", Quantity::parse);
            Map<String, Quantity> ratio = Nodes.map(item, "maxLimitRequestRatio", Quantity::parse);
            if (type.equals("Pod")) {
                items.add(new Item(true, min, max, Map.of(), Map.of(), ratio));
            } else if (type.equals("Container")) {
                Map<String, Quantity> limits = new TreeMap<>(max);
                limits.putAll(Nodes.map(item, "default", Quantity::parse));
                Map<String, Quantity> requests = new TreeMap<>(min);
                requests.putAll(limits);
                requests.putAll(Nodes.map(item, "defaultRequest", Quantity::parse));
                items.add(new Item(false, min, max, limits, requests, ratio));
            }
        }
        return new LimitRange(ObjectMeta.of(json.path("metadata")).key(), List.copyOf(items));
    }
}
