package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.document.Field;
import java.util.Map;
import java.util.TreeMap;

/**
 * How the containers of Guaranteed pods get memory on chosen NUMA nodes.
 *
 * @param pins whether {@code memoryManagerPolicy} is {@code Static}
 * @param reservedBytes {@code reservedMemory}, by NUMA node and resource
 */
public record MemoryManagerConfig(boolean pins, Map<Integer, Map<String, Long>> reservedBytes) {
    static final MemoryManagerConfig NONE = new MemoryManagerConfig(false, Map.of());
    private static final int HIGHEST_NODE = 1023;

    static MemoryManagerConfig read(Field root, NodeConfig.Reservations reservations, Eviction eviction) {
        Field policy = root.get("memoryManagerPolicy");
        if (policy.hasText() && !policy.is("Static") && !policy.text().equalsIgnoreCase("None")) {
            policy.error("must be None or Static", "");
        }
        Map<Integer, Map<String, Long>> reserved = new TreeMap<>();
        for (Field item : root.get("reservedMemory").items()) {
            item.get("numaNode").requireRange(0, HIGHEST_NODE);
            int node = (int) item.get("numaNode").integer().orElse(0);
            item.get("limits")
                    .entries()
                    .forEach(limit -> add(limit, reserved.computeIfAbsent(node, any -> new TreeMap<>())));
        }
        long total = reserved.values().stream()
                .map(it -> it.getOrDefault(ResourceRequirements.MEMORY, 0L))
                .reduce(0L, Long::sum);
        Threshold threshold = eviction.hard(EvictionSignal.MEMORY);
        long withheld =
                reservations.kube().memoryBytes() + reservations.system().memoryBytes() + threshold.of(0);
        if (policy.is("Static") && total != withheld && !(threshold instanceof Threshold.Share)) {
            policy.warn(
                    "reservedMemory comes to " + Quantity.ofBytes(total)
                            + " of memory, but kubeReserved, systemReserved and evictionHard to "
                            + Quantity.ofBytes(withheld),
                    "make them equal, as a kubelet demands");
        }
        return new MemoryManagerConfig(policy.is("Static"), reserved);
    }

    private static void add(Field limit, Map<String, Long> ofNode) {
        long bytes = limit.quantityOrZero().value();
        if (!limit.name().matches("memory|hugepages-[1-9][0-9]{0,6}[KMG]i")) {
            limit.error("is not a kind of memory", "write memory, or for example hugepages-2Mi");
        } else if (bytes <= 0) {
            limit.error("must be above 0", "");
        } else if (ofNode.put(
                        ResourceRequirements.hugePageBytes(limit.name())
                                .map(ResourceRequirements::hugePages)
                                .orElse(limit.name()),
                        bytes)
                != null) {
            limit.error("is reserved twice on this NUMA node", "keep one");
        }
    }
}
