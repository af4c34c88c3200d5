package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The node's devices, and who holds each. */
final class DeviceTable {
    /** Some plugins list thousands, to share one. */
    private static final int MOST_FREE_ROWS = 16;

    private DeviceTable() {}

    static Table of(JsonNode devices, boolean wide) {
        Map<List<String>, List<JsonNode>> free = new LinkedHashMap<>();
        List<Map<String, String>> rows = new ArrayList<>();
        for (JsonNode device : devices) {
            List<JsonNode> alike = free.computeIfAbsent(
                    List.of(
                            device.path("resource").asText(),
                            device.path("health").asText()),
                    any -> new ArrayList<>());
            if (!device.has("holders")) {
                alike.add(device);
            }
            if (wide || device.has("holders") || alike.size() <= MOST_FREE_ROWS) {
                rows.add(row(
                        device,
                        device.path("id").asText(),
                        device.path("numaNodes").asText()));
            }
        }
        free.values().stream()
                .filter(alike -> !wide && alike.size() > MOST_FREE_ROWS)
                .forEach(alike -> rows.add(row(alike.get(0), "(" + (alike.size() - MOST_FREE_ROWS) + " more)", "")));
        rows.sort(Comparator.comparing(row -> row.getOrDefault("RESOURCE", "")));
        return Table.of(rows);
    }

    private static Map<String, String> row(JsonNode device, String id, String numaNodes) {
        Map<String, String> row = new LinkedHashMap<>();
        row.put("RESOURCE", device.path("resource").asText());
        row.put("DEVICE", id);
        row.put("HEALTH", device.path("health").asText());
        row.put("NUMA", numaNodes.isEmpty() ? "-" : numaNodes);
        row.put(
                "HELD BY",
                device.path("holders")
                        .valueStream()
                        .map(JsonNode::asText)
                        .distinct()
                        .reduce((a, b) -> a + "," + b)
                        .orElse("-"));
        return row;
    }
}
