package io.cglet.agent.policy.admission;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.machine.Machine;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The configuration in force and the machine that it applies to. A reload replaces it whole. */
public record NodePolicy(
        NodeConfig config,
        NodeResources capacity,
        ResourcePlanner planner,
        String name,
        String address,
        Optional<String> secondAddress) {

    public static NodePolicy of(
            NodeConfig config,
            NodeResources capacity,
            CgroupVersion version,
            DiskResolver disks,
            String name,
            String address) {
        return new NodePolicy(
                config,
                capacity,
                new ResourcePlanner(config, capacity, version, disks),
                name,
                address,
                config.network().secondAddress());
    }

    public static String nameOf(Machine machine) {
        return machine.hostName().toLowerCase(Locale.ROOT);
    }

    public NodeFacts facts() {
        NodeResources allocatable = capacity.allocatable(config);
        Map<String, Quantity> amounts = Map.of(
                ResourceRequirements.CPU,
                        Quantity.ofMillis(allocatable.cpuMillis().orElse(0)),
                ResourceRequirements.MEMORY,
                        Quantity.ofBytes(allocatable.memoryBytes().orElse(0)),
                ResourceRequirements.STORAGE,
                        Quantity.ofBytes(allocatable.storageBytes().orElse(0)));
        return new NodeFacts(name, address, secondAddress, amounts);
    }

    public NodePolicy withAddress(String next) {
        return new NodePolicy(config, capacity, planner, name, next, secondAddress);
    }

    /** One of each family that the node has, the primary first. */
    public List<String> addresses() {
        return Stream.concat(Stream.of(address), secondAddress.stream()).toList();
    }

    public NodePolicy withAddresses(List<String> next) {
        return new NodePolicy(
                config,
                capacity,
                planner,
                name,
                next.get(0),
                next.stream().skip(1).findFirst());
    }
}
