package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.Eviction;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Machine;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A node's capacity. What is unknown is neither limited nor checked.
 *
 * @param storageBytes of the file system that holds the pods' logs
 */
public record NodeResources(
        OptionalLong cpuMillis,
        OptionalLong memoryBytes,
        OptionalLong pids,
        Bytes pageSize,
        OptionalLong storageBytes,
        Hardware hardware) {
    public NodeResources(OptionalLong cpuMillis, OptionalLong memoryBytes, OptionalLong pids, Bytes pageSize) {
        this(cpuMillis, memoryBytes, pids, pageSize, OptionalLong.empty(), Hardware.UNKNOWN);
    }

    /** Its cpu, memory and pids alone. */
    public static NodeResources of(Machine machine) {
        return new NodeResources(
                OptionalLong.of(machine.onlineCpus() * 1000L),
                OptionalLong.of(machine.memory().value()),
                OptionalLong.of(machine.pidLimit()),
                machine.pageSize());
    }

    public NodeResources with(OptionalLong storage, Hardware other) {
        return new NodeResources(cpuMillis, memoryBytes, pids, pageSize, storage, other);
    }

    /** These resources, with the amounts that are unknown taken from {@code fallback}. */
    public NodeResources orElse(NodeResources fallback) {
        return new NodeResources(
                cpuMillis.isPresent() ? cpuMillis : fallback.cpuMillis,
                memoryBytes.isPresent() ? memoryBytes : fallback.memoryBytes,
                pids.isPresent() ? pids : fallback.pids,
                pageSize,
                storageBytes.isPresent() ? storageBytes : fallback.storageBytes,
                hardware);
    }

    /** What pods may request: capacity less the reservations, the hard eviction thresholds and the huge pages. */
    public NodeResources allocatable(NodeConfig config) {
        NodeResources unreserved = unreserved(config);
        Eviction eviction = config.eviction();
        long memoryThreshold = eviction.hard(EvictionSignal.MEMORY).of(memoryBytes.orElse(0));
        long storageThreshold = eviction.hard(EvictionSignal.NODE_SPACE).of(storageBytes.orElse(0));
        OptionalLong memory = less(unreserved.memoryBytes, memoryThreshold, hardware.hugePageBytes());
        OptionalLong storage = less(unreserved.storageBytes, storageThreshold, 0);
        return new NodeResources(unreserved.cpuMillis, memory, unreserved.pids, pageSize, storage, hardware);
    }

    /** The known amounts under the names that pods request them by: cpu in millicores, and others in units. */
    public Map<String, Long> byName(NodeConfig config) {
        Map<String, Long> amounts = new LinkedHashMap<>();
        cpuMillis.ifPresent(millis -> amounts.put(ResourceRequirements.CPU, millis));
        memoryBytes.ifPresent(bytes -> amounts.put(ResourceRequirements.MEMORY, bytes));
        storageBytes.ifPresent(bytes -> amounts.put(ResourceRequirements.STORAGE, bytes));
        hardware.pools()
                .forEach((page, bytes) -> amounts.put(ResourceRequirements.hugePages(page.value()), bytes.value()));
        amounts.putAll(config.admission().extendedResources());
        return amounts;
    }

    /** Says so if the reservations leave nothing for pods, in which case the kubelet would not start. */
    public Optional<String> overReservation(NodeConfig config) {
        NodeResources left = allocatable(config);
        if (left.cpuMillis.orElse(1) == 0) {
            return Optional.of("kubeReserved, systemReserved and reservedSystemCPUs leave none of the node's "
                    + Amounts.cpu(cpuMillis.orElse(0)) + " cpu for pods; lower them");
        }
        if (left.memoryBytes.orElse(1) == 0) {
            return Optional.of("kubeReserved, systemReserved and evictionHard leave none of the node's "
                    + Amounts.memory(memoryBytes.orElse(0)) + " of memory for pods; lower them");
        }
        IdSet cpus = hardware.topology().cpus();
        IdSet lacking = config.cpuManager().reservedCpus().minus(cpus);
        if (!cpus.isEmpty() && !lacking.isEmpty()) {
            return Optional.of("reservedSystemCPUs names " + lacking + ", but the node's CPUs are " + cpus);
        }
        IdSet nodes = hardware.topology().memoryNodes();
        IdSet unknown = IdSet.of(
                        config.memoryManager().reservedBytes().keySet().stream().mapToInt(Integer::intValue))
                .minus(nodes);
        if (config.memoryManager().pins() && !nodes.isEmpty() && !unknown.isEmpty()) {
            return Optional.of(
                    "reservedMemory names the NUMA node " + unknown + ", but the nodes with memory are " + nodes);
        }
        return left.pids.orElse(1) == 0
                ? Optional.of("kubeReserved and systemReserved leave none of the node's " + pids.orElse(0)
                        + " pids for pods; lower them")
                : Optional.empty();
    }

    /** What pods may use. The eviction threshold stays in, so that eviction comes before the OOM killer. */
    public NodeResources unreserved(NodeConfig config) {
        NodeConfig.Reserved kube = config.reservations().kube();
        NodeConfig.Reserved system = config.reservations().system();
        return new NodeResources(
                less(cpuMillis, kube.cpuMillis(), system.cpuMillis()),
                less(memoryBytes, kube.memoryBytes(), system.memoryBytes()),
                less(pids, kube.pids(), system.pids()),
                pageSize,
                less(storageBytes, kube.storageBytes(), system.storageBytes()),
                hardware);
    }

    private static OptionalLong less(OptionalLong capacity, long first, long second) {
        return capacity.isEmpty()
                ? capacity
                : OptionalLong.of(Math.max(0, capacity.getAsLong() - Amounts.sum(first, second)));
    }
}
