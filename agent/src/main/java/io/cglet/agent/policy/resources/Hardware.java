package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import java.util.Map;
import java.util.Optional;

/**
 * What a node has besides the amounts that every pod draws on.
 *
 * @param hugePages the memory set aside, by page size; empty if that is unknown, so that no request is checked
 * @param topology read only for a configuration that pins or aligns something
 * @param hugePagesCountAsMemory whether cgroup v2 charges huge pages to the memory controller as well
 * @param numaMemory by NUMA node; read only for the static memory manager
 */
public record Hardware(
        String architecture,
        Bytes swap,
        Optional<Map<Bytes, Bytes>> hugePages,
        Topology topology,
        boolean hugePagesCountAsMemory,
        Map<Integer, NumaMemory> numaMemory) {
    public static final Hardware UNKNOWN = new Hardware("", Bytes.ZERO, Optional.empty(), Topology.UNKNOWN);

    public Hardware(String architecture, Bytes swap, Optional<Map<Bytes, Bytes>> hugePages, Topology topology) {
        this(architecture, swap, hugePages, topology, false, Map.of());
    }

    /** Those of {@link #hugePages} that are known. */
    public Map<Bytes, Bytes> pools() {
        return hugePages.orElse(Map.of());
    }

    public long hugePageBytes() {
        return pools().values().stream().mapToLong(Bytes::value).sum();
    }

    public Hardware withHugePages(Optional<Map<Bytes, Bytes>> next) {
        return new Hardware(architecture, swap, next, topology, hugePagesCountAsMemory, numaMemory);
    }

    public Hardware withTopology(Topology next) {
        return new Hardware(architecture, swap, hugePages, next, hugePagesCountAsMemory, numaMemory);
    }

    public Hardware withNumaMemory(Map<Integer, NumaMemory> next) {
        return new Hardware(architecture, swap, hugePages, topology, hugePagesCountAsMemory, next);
    }
}
