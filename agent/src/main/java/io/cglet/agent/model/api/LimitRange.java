package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Defaults and bounds for the pods of a namespace, and bounds for its claims.
 *
 * @param minStorage the least that a claim may request
 * @param maxStorage the most that a claim may request
 */
public record LimitRange(
        NamespacedName key, List<Item> items, Optional<Quantity> minStorage, Optional<Quantity> maxStorage)
        implements Policy {
    /** For each container or, if {@code ofPod}, for a pod's totals. All maps are by resource. */
    public record Item(
            boolean ofPod,
            Map<String, Quantity> min,
            Map<String, Quantity> max,
            Map<String, Quantity> defaultLimits,
            Map<String, Quantity> defaultRequests,
            Map<String, Quantity> maxRatio) {}

    /** With the API server's defaults.  */
    public static LimitRange of(JsonNode json) {
        List<Item> items = new ArrayList<>();
        Optional<Quantity> minStorage = Optional.empty();
        Optional<Quantity> maxStorage = Optional.empty();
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
            } else if (type.equals("PersistentVolumeClaim")) {
                minStorage = Optional.ofNullable(min.get("storage"));
                maxStorage = Optional.ofNullable(max.get("storage"));
            }
        }
        return new LimitRange(ObjectMeta.of(json.path("metadata")).key(), List.copyOf(items), minStorage, maxStorage);
    }

    /** The bound that a claim breaks. */
    public Optional<String> violationBy(PersistentVolumeClaim claim) {
        return minStorage
                .filter(min -> claim.size().compareTo(min) < 0)
                .map(min -> "the minimum storage is " + min)
                .or(() -> maxStorage
                        .filter(max -> claim.size().compareTo(max) > 0)
                        .map(max -> "the maximum storage is " + max))
                .map(bound ->
                        bound + ", but the claim requests " + claim.request() + " (LimitRange " + key.name() + ")");
    }
}
