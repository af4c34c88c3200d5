package io.cglet.agent.inspect;

import io.cglet.agent.inspect.CgroupIdentity.Kind;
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

/** Works out a {@link RequestedResources} from the best source there is. */
record RequestLookup(Inventory inventory) {
    RequestedResources of(CgroupIdentity identity) {
        boolean workload = identity.kind() == Kind.POD || identity.kind() == Kind.CONTAINER;
        Optional<SpecSource> spec = workload ? inventory.spec(identity) : Optional.empty();
        return spec.flatMap(source -> stated(source.pod(), identity.container()))
                .orElseGet(() -> {
                    CgroupReader cgroups = inventory.cgroups();
                    long cpuRequest = workload && identity.pod().isPresent() ? cpuRequest(identity) : 0;
                    long cpuLimit = cgroups.cpuLimits(identity.path()).millis().orElse(0);
                    long memoryLimit = cgroups.memoryMax(identity.path()).orElse(0);
                    return new RequestedResources(new Amounts(cpuRequest, 0), new Amounts(cpuLimit, memoryLimit));
                });
    }

    /** The totals do not depend on the node, so any will do. */
    private static Optional<RequestedResources> stated(Pod pod, Optional<String> container) {
        NodeResources any =
                new NodeResources(OptionalLong.empty(), OptionalLong.empty(), OptionalLong.empty(), new Bytes(4096));
        PodPlan plan = new ResourcePlanner(NodeConfig.DEFAULTS, any, CgroupVersion.V2, path -> new BlockDevice(0, 0))
                .planPod(pod);
        return container.isEmpty()
                ? Optional.of(new RequestedResources(plan.requests(), plan.limits()))
                : plan.container(container.get()).map(it -> new RequestedResources(it.requests(), it.limits()));
    }

    /** A v2 weight is too coarse to work back from, and runtimes differ on its curve. */
    private long cpuRequest(CgroupIdentity identity) {
        CgroupReader cgroups = inventory.cgroups();
        if (cgroups.version() == CgroupVersion.V1) {
            return RuntimeResources.requestMillis(
                    cgroups.cpuLimits(identity.path()).weight().orElse(0));
        }
        List<CgroupIdentity> containers =
                identity.kind() == Kind.POD ? inventory.children(identity.path()) : List.of(identity);
        return containers.stream()
                .flatMap(it -> it.containerId().flatMap(inventory.runtimes()::criResources).stream())
                .mapToLong(asked -> RuntimeResources.requestMillis(asked.cpuShares()))
                .sum();
    }
}
