package io.cglet.agent.policy.numa;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.MemoryManagerConfig;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.policy.resources.PodTotals;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The memory and huge pages of each NUMA node, as the kubelet's static memory manager gives them out. */
final class MemoryPool {
    /** By node and resource. Empty unless the policy is static and the amounts are known. */
    private final Map<Integer, Map<String, Long>> allocatableBytes = new TreeMap<>();

    MemoryPool(MemoryManagerConfig policy, Hardware hardware) {
        hardware.numaMemory().forEach((node, memory) -> {
            if (policy.pins() && hardware.topology().memoryNodes().contains(node)) {
                Map<String, Long> bytes = new TreeMap<>();
                memory.hugePages()
                        .forEach((page, pool) -> bytes.put(ResourceRequirements.hugePages(page.value()), pool.value()));
                bytes.put(
                        ResourceRequirements.MEMORY,
                        memory.total().value() - bytes.values().stream().reduce(0L, Long::sum));
                Map<String, Long> reserved = policy.reservedBytes().getOrDefault(node, Map.of());
                bytes.replaceAll((resource, all) -> Math.max(0, all - reserved.getOrDefault(resource, 0L)));
                allocatableBytes.put(node, bytes);
            }
        });
    }

    List<NumaBlock> allocatable() {
        List<NumaBlock> blocks = new ArrayList<>();
        allocatableBytes.forEach((node, bytes) -> bytes.forEach(
                (resource, amount) -> blocks.add(new NumaBlock(resource, IdSet.EMPTY.plus(node), amount))));
        return blocks;
    }

    /** The bytes that a container is to have placed, by resource. As with a kubelet, a pod with resources of its own has none. */
    Map<String, Long> due(Pod pod, Map<String, Quantity> requests) {
        Map<String, Long> bytes = new TreeMap<>();
        if (!allocatableBytes.isEmpty()
                && QosClass.of(pod) == QosClass.GUARANTEED
                && pod.spec().resources().requests().isEmpty()) {
            bytes.putAll(PodTotals.byName(requests));
            bytes.keySet()
                    .removeIf(it ->
                            !it.equals(ResourceRequirements.MEMORY) && !it.startsWith(ResourceRequirements.HUGE_PAGES));
        }
        return bytes;
    }

    Hints hints(Map<String, Long> bytes, List<IdSet> masks, Holdings held) {
        String what = bytes.entrySet().stream()
                .map(it -> Amounts.format(it.getKey(), it.getValue()) + " of " + it.getKey())
                .collect(Collectors.joining(" and "));
        Holdings none = new Holdings();
        return Hints.of(what, masks, mask -> fits(bytes, mask, held), mask -> fits(bytes, mask, none));
    }

    /**
     * Nobody knows how the kernel spreads a container's memory over several nodes. So nodes that are shared in that way serve
     * only containers that have just the same nodes.
     */
    boolean fits(Map<String, Long> bytes, IdSet mask, Holdings held) {
        return mask.stream().allMatch(allocatableBytes::containsKey)
                && held.memoryGroups()
                        .allMatch(group ->
                                group.equals(mask) || group.within(mask).isEmpty())
                && bytes.entrySet().stream()
                        .allMatch(
                                it -> it.getValue() <= allocatable(it.getKey(), mask) - held.taken(it.getKey(), mask));
    }

    private long allocatable(String resource, IdSet mask) {
        return mask.stream()
                .mapToLong(node -> allocatableBytes.getOrDefault(node, Map.of()).getOrDefault(resource, 0L))
                .sum();
    }
}
