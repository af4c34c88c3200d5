package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.cgroupfs.IdSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** What device plugins have listed, by resource. It is stored as it stands. */
public record DeviceInventory(Map<String, Listing> resources) {
    public static final DeviceInventory NONE = new DeviceInventory(Map.of());

    /** Its NUMA nodes are empty if its plugin does not tell. */
    public record Device(String id, boolean healthy, IdSet numaNodes) {}

    /** A plugin's last list, which is out of date unless that plugin is {@code connected}. */
    public record Listing(boolean connected, List<Device> devices) {
        public List<Device> allocatable() {
            return connected ? devices.stream().filter(Device::healthy).toList() : List.of();
        }

        public DeviceHealth healthOf(boolean listedAsHealthy) {
            if (!connected) {
                return DeviceHealth.UNKNOWN;
            }
            return listedAsHealthy ? DeviceHealth.HEALTHY : DeviceHealth.UNHEALTHY;
        }
    }

    public DeviceInventory {
        resources = Collections.unmodifiableMap(new TreeMap<>(resources));
    }

    public Listing listing(String resource) {
        return resources.getOrDefault(resource, new Listing(false, List.of()));
    }

    /** By id. One that its plugin no longer lists is unhealthy. Keep the result for many, since a plugin may list thousands. */
    public Function<String, DeviceHealth> healthIn(String resource) {
        Listing listing = listing(resource);
        Set<String> healthy = listing.allocatable().stream().map(Device::id).collect(Collectors.toSet());
        return id -> listing.healthOf(healthy.contains(id));
    }

    /** How many devices of each resource a container asks for. */
    public Map<String, Long> requestsOf(Container container) {
        Map<String, Long> counts = new TreeMap<>();
        container.resources().limits().forEach((resource, amount) -> {
            if (resources.containsKey(resource) && amount.signum() > 0) {
                counts.put(resource, amount.value());
            }
        });
        return counts;
    }

    /** By container, in their order, without those that ask for none. */
    public Map<String, Map<String, Long>> requestsOf(Pod pod) {
        Map<String, Map<String, Long>> all = new LinkedHashMap<>();
        if (!resources.isEmpty()) {
            pod.spec().allContainers().forEach(container -> all.put(container.name(), requestsOf(container)));
            all.values().removeIf(Map::isEmpty);
        }
        return all;
    }

    public DeviceInventory with(String resource, Optional<Listing> listing) {
        Map<String, Listing> next = new TreeMap<>(resources);
        next.compute(resource, (same, before) -> listing.orElse(null));
        return new DeviceInventory(next);
    }
}
