package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.IdSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * So much of a resource on these NUMA nodes: bytes of memory or huge pages that may lie on any of them, or devices that are
 * each attached to just these.
 */
public record NumaBlock(String resource, IdSet nodes, long amount) {
    public boolean isMemory() {
        return !resource.contains("/");
    }

    /** How much these have of each resource. */
    public static Map<String, Long> amounts(List<NumaBlock> blocks) {
        return blocks.stream().collect(Collectors.toMap(NumaBlock::resource, NumaBlock::amount, Long::sum));
    }
}
