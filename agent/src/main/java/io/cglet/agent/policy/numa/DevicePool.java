package io.cglet.agent.policy.numa;

import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.cgroupfs.IdSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** One resource's devices, counted by the NUMA nodes that they are attached to. */
final class DevicePool {
    private final String resource;
    private final Map<IdSet, Long> all;
    private final Map<IdSet, Long> healthy;

    DevicePool(String resource, DeviceInventory.Listing listing) {
        this.resource = resource;
        this.all = byNodes(listing.devices());
        this.healthy = byNodes(listing.allocatable());
    }

    private static Map<IdSet, Long> byNodes(List<DeviceInventory.Device> devices) {
        return devices.stream()
                .collect(Collectors.groupingBy(
                        DeviceInventory.Device::numaNodes, LinkedHashMap::new, Collectors.counting()));
    }

    /** Devices on nodes that the machine does not have tell no more than those on none. */
    boolean isOn(IdSet mask) {
        return all.keySet().stream().anyMatch(nodes -> meet(nodes, mask));
    }

    /** As with a kubelet, a set has to reach the devices that an init container leaves, or the pod would hold more than it asked for. */
    Hints hints(long count, List<IdSet> masks, Holdings held) {
        return Hints.of(
                count + " of " + resource,
                masks,
                mask -> sum(mask, nodes -> free(nodes, held)) >= count
                        && all.keySet().stream()
                                .allMatch(nodes ->
                                        nodes.isEmpty() || meet(nodes, mask) || held.reusable(resource, nodes) == 0),
                mask -> sum(mask, nodes -> all.getOrDefault(nodes, 0L)) >= count);
    }

    /** Those to reuse, then those on the mask, then any. It gives fewer if there are no more. */
    List<NumaBlock> take(long count, IdSet mask, Holdings held) {
        Map<IdSet, Long> taken = new HashMap<>();
        long missing = count;
        for (ToLongFunction<IdSet> most : List.<ToLongFunction<IdSet>>of(
                nodes -> held.reusable(resource, nodes),
                nodes -> meet(nodes, mask) ? free(nodes, held) : 0,
                nodes -> free(nodes, held))) {
            for (IdSet nodes : all.keySet()) {
                long more = Math.min(missing, most.applyAsLong(nodes) - taken.getOrDefault(nodes, 0L));
                if (more > 0) {
                    taken.merge(nodes, more, Long::sum);
                    missing -= more;
                }
            }
        }
        return taken.entrySet().stream()
                .map(it -> new NumaBlock(resource, it.getKey(), it.getValue()))
                .toList();
    }

    private long free(IdSet nodes, Holdings held) {
        return Math.max(0, healthy.getOrDefault(nodes, 0L) - held.taken(resource, nodes));
    }

    private long sum(IdSet mask, ToLongFunction<IdSet> count) {
        return all.keySet().stream()
                .filter(nodes -> meet(nodes, mask))
                .mapToLong(count)
                .sum();
    }

    private static boolean meet(IdSet some, IdSet others) {
        return !some.within(others).isEmpty();
    }
}
