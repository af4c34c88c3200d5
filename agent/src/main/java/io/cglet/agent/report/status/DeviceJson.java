package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.cgroupfs.IdSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The node's devices, for its Node object and for {@code cglet get node}. */
public final class DeviceJson {
    private DeviceJson() {}

    /** As with a kubelet, the capacity has every device, and only the healthy ones are allocatable. */
    public static ObjectNode addedTo(ObjectNode node, DeviceInventory inventory) {
        inventory.resources().forEach((resource, listing) -> {
            node.withObject("/status/capacity")
                    .put(resource, Integer.toString(listing.devices().size()));
            node.withObject("/status/allocatable")
                    .put(resource, Integer.toString(listing.allocatable().size()));
        });
        return node;
    }

    /** Each device that a plugin lists or a pod has, with the containers that have it. */
    public static ArrayNode list(DeviceInventory inventory, List<PodView> pods) {
        Map<List<String>, ObjectNode> items = new LinkedHashMap<>();
        inventory
                .resources()
                .forEach((resource, listing) -> listing.devices()
                        .forEach(it -> items.put(
                                List.of(resource, it.id()),
                                item(resource, it.id(), listing.healthOf(it.healthy()), it.numaNodes()))));
        for (PodView pod : pods) {
            for (HeldDevice held : pod.devices()) {
                String resource = held.claim().map(HeldDevice.OfClaim::driver).orElse(held.resource());
                String id =
                        held.claim().map(it -> it.pool() + "/" + it.device()).orElse(held.id());
                items.computeIfAbsent(List.of(resource, id), any -> item(resource, id, held.health(), held.numaNodes()))
                        .withArrayProperty("holders")
                        .add(pod.state().key() + "/" + held.container());
            }
        }
        return JsonNodeFactory.instance.arrayNode().addAll(items.values());
    }

    private static ObjectNode item(String resource, String id, DeviceHealth health, IdSet numaNodes) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("resource", resource)
                .put("id", id)
                .put("health", health.toString())
                .put("numaNodes", numaNodes.toString());
    }
}
