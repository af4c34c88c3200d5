package io.cglet.agent.resources;

import io.cglet.agent.config.NodeConfig;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.machine.Machine;
import java.util.Optional;
import java.util.OptionalLong;

/** A node's capacity. What is unknown is neither limited nor checked. */
public record NodeResources(OptionalLong cpuMillis, OptionalLong memoryBytes, OptionalLong pids, Bytes pageSize) {
    public static NodeResources of(Machine machine) {
        return new NodeResources(
                OptionalLong.of(machine.onlineCpus() * 1000L),
                OptionalLong.of(machine.memory().value()),
                OptionalLong.of(machine.pidLimit()),
                machine.pageSize());
    }

    /** These resources, with those that are unknown taken from {@code fallback}. */
    public NodeResources orElse(NodeResources fallback) {
        return new NodeResources(
                cpuMillis.isPresent() ? cpuMillis : fallback.cpuMillis,
                memoryBytes.isPresent() ? memoryBytes : fallback.memoryBytes,
                pids.isPresent() ? pids : fallback.pids,
                pageSize);
    }

    /** What pods may request: capacity less the reservations and the hard eviction threshold. */
    public NodeResources allocatable(NodeConfig config) {
        NodeResources unreserved = unreserved(config);
        long threshold = config.reservations().hardEvictionMemory().of(memoryBytes.orElse(0));
        return new NodeResources(
                unreserved.cpuMillis, less(unreserved.memoryBytes, threshold, 0), unreserved.pids, pageSize);
    }

    /** Says so if the reservations leave nothing for pods, in which case the kubelet would not start. */
    public Optional<String> overReservation(NodeConfig config) {
        NodeResources left = allocatable(config);
        if (left.cpuMillis.orElse(1) == 0) {
            return Optional.of("kubeReserved and systemReserved leave none of the node's "
                    + Amounts.cpu(cpuMillis.orElse(0)) + " cpu for pods; lower them");
        }
        if (left.memoryBytes.orElse(1) == 0) {
            return Optional.of("kubeReserved, systemReserved and evictionHard leave none of the node's "
                    + Amounts.memory(memoryBytes.orElse(0)) + " of memory for pods; lower them");
        }
        return left.pids.orElse(1) == 0
                ? Optional.of("kubeReserved and systemReserved leave none of the node's " + pids.orElse(0)
                        + " pids for pods; lower them")
                : Optional.empty();
    }

    /** What pods may use. The eviction threshold stays in, so that eviction comes before the OOM killer. */
    NodeResources unreserved(NodeConfig config) {
        NodeConfig.Reserved kube = config.reservations().kube();
        NodeConfig.Reserved system = config.reservations().system();
        return new NodeResources(
                less(cpuMillis, kube.cpuMillis(), system.cpuMillis()),
                less(memoryBytes, kube.memoryBytes(), system.memoryBytes()),
                less(pids, kube.pids(), system.pids()),
                pageSize);
    }

    private static OptionalLong less(OptionalLong capacity, long first, long second) {
        return capacity.isEmpty()
                ? capacity
                : OptionalLong.of(Math.max(0, capacity.getAsLong() - Amounts.sum(first, second)));
    }
}
