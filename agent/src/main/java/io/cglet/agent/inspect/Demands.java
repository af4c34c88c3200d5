package io.cglet.agent.inspect;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Works out a {@link Demand} from the best source there is. */
record Demands(Inventory inventory) {
    Demand of(Occupant occupant) {
        boolean workload = occupant.kind() == Occupant.Kind.POD || occupant.kind() == Occupant.Kind.CONTAINER;
        return (workload ? inventory.spec(occupant) : Optional.<PodSource>empty())
                .flatMap(source -> stated(source.pod(), occupant.container()))
                .orElseGet(() -> new Demand(
                        new Amounts(workload && occupant.pod().isPresent() ? cpuRequest(occupant) : 0, 0),
                        new Amounts(
                                inventory
                                        .cgroups()
                                        .cpuLimits(occupant.path())
                                        .millis()
                                        .orElse(0),
                                inventory.cgroups().memoryMax(occupant.path()).orElse(0))));
    }

    /** The totals do not depend on the node, so any will do. */
    private static Optional<Demand> stated(Pod pod, Optional<String> container) {
        NodeResources any =
                new NodeResources(OptionalLong.empty(), OptionalLong.empty(), OptionalLong.empty(), new Bytes(4096));
        PodPlan plan = new ResourcePlanner(NodeConfig.DEFAULTS, any, CgroupVersion.V2, path -> new BlockDevice(0, 0))
                .planPod(pod);
        return container.isEmpty()
                ? Optional.of(new Demand(plan.requests(), plan.limits()))
                : plan.container(container.get()).map(it -> new Demand(it.requests(), it.limits()));
    }

    /** A v2 weight is too coarse to work back from, and runtimes differ on its curve. */
    private long cpuRequest(Occupant occupant) {
        CgroupReader cgroups = inventory.cgroups();
        if (cgroups.version() == CgroupVersion.V1) {
            return RuntimeResources.requestMillis(
                    cgroups.cpuLimits(occupant.path()).weight().orElse(0));
        }
        List<Occupant> containers = occupant.kind() == Occupant.Kind.POD
                ? cgroups.children(occupant.path()).stream()
                        .map(inventory::identify)
                        .toList()
                : List.of(occupant);
        return containers.stream()
                .flatMap(it -> it.containerId().flatMap(inventory.runtimes()::criResources).stream())
                .mapToLong(asked -> RuntimeResources.requestMillis(asked.cpuShares()))
                .sum();
    }
}
