package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.cpu.CpuPool;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.numa.TopologyManager;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.policy.resources.Totals;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the pods on a node hold of it and of their quotas, and whether one more fits: by count, requests, host ports,
 * exclusive CPUs and affinity to other pods. */
public final class NodeInfo {
    private final NodeConfig config;
    private final NodeResources allocatable;
    private final Map<String, Long> offered;
    private final Totals<String> used;
    private final List<PodInfo> withPorts = new ArrayList<>();
    private final List<PodInfo> assigned = new ArrayList<>();
    private final CpuPool allFree;
    private final DeviceInventory devices;
    private final Quotas quotas;
    private final PodTopology topology;
    private int pods;
    private long raisedMemoryBytes;

    /**
     * An empty node of this capacity.
     *
     * @param announced the extended resources that its Node object has. The configuration overrides them, and a device plugin both
     */
    public NodeInfo(
            NodeConfig config,
            NodeResources capacity,
            Policies policies,
            Map<String, Long> announced,
            DeviceInventory devices) {
        this.config = config;
        this.quotas = new Quotas(policies);
        this.topology = new PodTopology(config);
        this.allocatable = capacity.allocatable(config);
        this.offered = new HashMap<>(announced);
        this.offered.putAll(allocatable.byName(config));
        devices.resources()
                .forEach((resource, listing) ->
                        offered.put(resource, (long) listing.devices().size()));
        this.devices = devices;
        this.used = new Totals<>();
        this.allFree = new CpuPool(config, capacity.hardware().topology());
    }

    private NodeInfo(NodeInfo other) {
        config = other.config;
        quotas = other.quotas.copy();
        topology = other.topology.copy();
        allocatable = other.allocatable;
        offered = other.offered;
        used = other.used.copy();
        withPorts.addAll(other.withPorts);
        assigned.addAll(other.assigned);
        allFree = other.allFree;
        devices = other.devices;
        pods = other.pods;
        raisedMemoryBytes = other.raisedMemoryBytes;
    }

    /** A copy, with these pods as well. */
    public NodeInfo with(Collection<PodInfo> more) {
        NodeInfo node = new NodeInfo(this);
        more.forEach(node::count);
        return node;
    }

    /** Takes in a pod, whether or not it fits. */
    public void count(PodInfo podInfo) {
        podInfo.plan().requested().forEach(used::add);
        raisedMemoryBytes += podInfo.raisedLimits().memoryBytes();
        if (!portsOf(podInfo.pod()).isEmpty()) {
            withPorts.add(podInfo);
        }
        if (!podInfo.assignment().equals(Assignment.NONE)) {
            assigned.add(podInfo);
        }
        quotas.count(podInfo);
        topology.count(podInfo.pod());
        pods++;
    }

    /** Undoes {@link #count}. */
    public void release(PodInfo podInfo) {
        podInfo.plan().requested().forEach((resource, amount) -> used.add(resource, -amount));
        raisedMemoryBytes -= podInfo.raisedLimits().memoryBytes();
        withPorts.remove(podInfo);
        assigned.remove(podInfo);
        quotas.release(podInfo);
        topology.release(podInfo.pod());
        pods--;
    }

    public NodeInfo without(PodInfo podInfo) {
        NodeInfo node = new NodeInfo(this);
        node.release(podInfo);
        return node;
    }

    /** What pods have requested, and what adjustments have added to their limits. */
    public long takenMemoryBytes() {
        return used.get(ResourceRequirements.MEMORY) + raisedMemoryBytes;
    }

    public boolean offers(String resource) {
        return offered.containsKey(resource);
    }

    public Quotas quotas() {
        return quotas;
    }

    /** The caller's to change. */
    public TopologyManager topologyManager() {
        CpuPool cpus = allFree.copy();
        TopologyManager manager = new TopologyManager(config, allocatable.hardware(), devices, cpus);
        assigned.forEach(podInfo -> manager.count(podInfo.pod(), podInfo.assignment()));
        if (pods > assigned.size()) {
            cpus.countSharer();
        }
        return manager;
    }

    /** See {@link CpuPool#shared}. */
    public IdSet sharedCpus() {
        CpuPool cpus = allFree.copy();
        assigned.forEach(
                podInfo -> cpus.count(podInfo.pod(), podInfo.assignment().pins()));
        return cpus.shared();
    }

    Decision fit(PodInfo newcomer) {
        Decision fit = fit(newcomer, Map.of(), pods >= config.maxPods());
        // What an empty node would refuse too is the better reason.
        return fit.refusal().filter(Decision.Refused::permanent).isPresent()
                ? fit
                : topology.refusal(newcomer.pod()).orElse(fit);
    }

    /**
     * For a new version of a pod that is not counted. Asking for no more of something always fits, even on a node that
     * a new configuration has left overcommitted.
     */
    Decision fitEdit(PodInfo before, PodInfo after) {
        boolean sameClass = before.plan().qosClass() == after.plan().qosClass();
        TopologyManager manager = topologyManager();
        Map<String, TopologyManager.Demand> had = manager.demands(before.pod());
        Map<String, TopologyManager.Demand> wants = manager.demands(after.pod());
        for (Container container : after.pod().spec().allContainers()) {
            String name = container.name();
            TopologyManager.Demand demand = wants.getOrDefault(name, TopologyManager.Demand.NONE);
            boolean otherCpus =
                    had.getOrDefault(name, TopologyManager.Demand.NONE).cpus() != demand.cpus();
            Map<String, Long> placedBytes =
                    NumaBlock.amounts(before.assignment().memoryOf(name));
            boolean otherMemory = !placedBytes.isEmpty() && !placedBytes.equals(demand.memoryBytes());
            if (sameClass && before.pod().spec().container(name).isPresent() && (otherCpus || otherMemory)) {
                String message = (otherCpus ? "the exclusive CPUs" : "under memoryManagerPolicy: Static, the memory")
                        + " of container " + name + " cannot change in place; remove the pod and add it again";
                return refusal("Infeasible", message, true);
            }
        }
        // All is given anew with another QoS class.
        PodInfo keeping = after.with(sameClass ? before.assignment() : Assignment.NONE);
        return had.equals(wants)
                ? shortage(keeping, before.plan().requested(), false).orElse(new Decision.Admitted(keeping))
                : fit(keeping, before.plan().requested(), false);
    }

    private Decision fit(PodInfo podInfo, Map<String, Long> held, boolean full) {
        return shortage(podInfo, held, full).orElseGet(() -> {
            try {
                return new Decision.Admitted(
                        podInfo.with(topologyManager().assign(podInfo.pod(), podInfo.assignment())));
            } catch (PinningException e) {
                return new Decision.Refused(Decision.Check.FIT, e.statusReason(), false);
            }
        });
    }

    private Optional<Decision> shortage(PodInfo podInfo, Map<String, Long> held, boolean full) {
        Map<String, Long> more = new LinkedHashMap<>(podInfo.plan().requested());
        more.entrySet().removeIf(it -> it.getValue() <= held.getOrDefault(it.getKey(), 0L));
        if (SourceKind.of(podInfo.pod()).isScheduled()) {
            // As to a kubelet, one that the Node does not have is the cluster's, and its scheduler's to count.
            more.keySet().removeIf(it -> ClusterNode.isExtended(it) && !offered.containsKey(it));
        }
        Optional<Decision> tooMany = full
                ? Optional.of(
                        refusal("OutOfpods", "the node already has its " + config.maxPods() + " pods (maxPods)", false))
                : Optional.empty();
        Optional<Decision> unhealthy = more.entrySet().stream()
                .flatMap(it -> unavailable(it.getKey(), it.getValue()).stream())
                .findFirst();
        // A plugin that is away, or has yet to find its devices, says nothing of how many there are.
        more.keySet()
                .removeIf(it -> devices.resources().containsKey(it)
                        && devices.listing(it).allocatable().isEmpty());
        return lack(more, true)
                .or(() -> tooMany)
                .or(() -> lack(more, false))
                .or(() -> takenPort(podInfo.pod()))
                .or(() -> unhealthy);
    }

    private Optional<Decision> unavailable(String resource, long count) {
        DeviceInventory.Listing listing = devices.listing(resource);
        int healthy = listing.allocatable().size();
        if (!devices.resources().containsKey(resource) || count <= healthy - used.get(resource)) {
            return Optional.empty();
        }
        String message = listing.connected()
                ? "it requests " + count + " of " + resource + ", but " + healthy + " of "
                        + listing.devices().size() + " are healthy, and other pods hold " + used.get(resource)
                : "the device plugin for " + resource + " is not registered";
        return Optional.of(
                new Decision.Refused(Decision.Check.DEVICES, new StatusReason("DevicesUnavailable", message), false));
    }

    private Optional<Decision> lack(Map<String, Long> asked, boolean onEmptyNode) {
        for (Map.Entry<String, Long> request : asked.entrySet()) {
            String resource = request.getKey();
            long available = offered.getOrDefault(resource, 0L);
            long taken = onEmptyNode ? 0 : used.get(resource);
            if (isKnown(resource) && request.getValue() > available - taken) {
                String have = Amounts.format(resource, available);
                String wanted = "it requests " + Amounts.format(resource, request.getValue()) + " of " + resource;
                String left = onEmptyNode
                        ? "only " + have + " is allocatable"
                        : "other pods hold " + Amounts.format(resource, taken) + " of the allocatable " + have;
                String hint = resource.contains("/") && !offered.containsKey(resource)
                        ? "; start its device plugin, or declare it in cglet.extendedResources"
                        : "";
                return Optional.of(refusal("OutOf" + resource, wanted + ", but " + left + hint, onEmptyNode));
            }
        }
        return Optional.empty();
    }

    private boolean isKnown(String resource) {
        return offered.containsKey(resource)
                || resource.contains("/")
                || (resource.startsWith(ResourceRequirements.HUGE_PAGES)
                        && allocatable.hardware().hugePages().isPresent());
    }

    private Optional<Decision> takenPort(Pod pod) {
        for (Scheduling.HostPort port : portsOf(pod)) {
            for (PodInfo holder : withPorts) {
                if (portsOf(holder.pod()).stream().anyMatch(port::collidesWith)) {
                    String message = "host port " + port + " is held by pod "
                            + holder.pod().key();
                    return Optional.of(refusal("NodePorts", message, false));
                }
            }
        }
        return Optional.empty();
    }

    private static List<Scheduling.HostPort> portsOf(Pod pod) {
        return pod.spec().scheduling().hostPorts();
    }

    private static Decision refusal(String reason, String message, boolean permanent) {
        return new Decision.Refused(Decision.Check.FIT, new StatusReason(reason, message), permanent);
    }
}
