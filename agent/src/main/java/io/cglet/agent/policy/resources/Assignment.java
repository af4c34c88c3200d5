package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The part of the hardware that a pod's containers have been given, each by its name.
 *
 * @param pins their exclusive CPUs
 * @param blocks where their memory and devices are. Which devices those are is decided when the pod starts
 */
public record Assignment(Map<String, Cpuset> pins, Map<String, List<NumaBlock>> blocks) {
    public static final Assignment NONE = new Assignment(Map.of(), Map.of());

    public Assignment {
        pins = Map.copyOf(pins);
        blocks = blocks.entrySet().stream()
                .filter(it -> !it.getValue().isEmpty())
                .collect(Collectors.toUnmodifiableMap(
                        Map.Entry::getKey,
                        it -> it.getValue().stream()
                                .sorted(Comparator.comparing(NumaBlock::resource)
                                        .thenComparing(block -> block.nodes().toString()))
                                .toList()));
    }

    public List<NumaBlock> blocksOf(String container) {
        return blocks.getOrDefault(container, List.of());
    }

    public List<NumaBlock> blocksOf(String container, String resource) {
        return blocksOf(container).stream()
                .filter(it -> it.resource().equals(resource))
                .toList();
    }

    public List<NumaBlock> memoryOf(String container) {
        return blocksOf(container).stream().filter(NumaBlock::isMemory).toList();
    }

    /** Empty unless the memory manager has placed it. */
    public IdSet memoryNodesOf(String container) {
        return memoryOf(container).stream().map(NumaBlock::nodes).reduce(IdSet.EMPTY, IdSet::plus);
    }

    /** With these in place of the container's blocks of that resource. */
    public Assignment with(String container, String resource, List<NumaBlock> next) {
        Map<String, List<NumaBlock>> all = new HashMap<>(blocks);
        all.put(
                container,
                Stream.concat(
                                blocksOf(container).stream()
                                        .filter(it -> !it.resource().equals(resource)),
                                next.stream())
                        .toList());
        return new Assignment(pins, all);
    }
}
