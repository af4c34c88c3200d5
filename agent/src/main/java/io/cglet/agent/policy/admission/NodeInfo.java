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
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.NodeResources;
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
    private final List<PodInfo> withPins = new ArrayList<>();
    private final CpuPool allFree;
    private final Quotas quotas;
    private final PodTopology topology;
    private int pods;
    private long raisedMemoryBytes;

    /** An empty node of this capacity. */
    public NodeInfo(NodeConfig config, NodeResources capacity, Policies policies) {
        this(config, capacity, policies, Map.of());
    }

    /** With the extended resources that its Node object has. For one that the configuration declares, that counts. */
    public NodeInfo(NodeConfig config, NodeResources capacity, Policies policies, Map<String, Long> announced) {
        this.config = config;
        this.quotas = new Quotas(policies);
        this.topology = new PodTopology(config);
        this.allocatable = capacity.allocatable(config);
        this.offered = new HashMap<>(announced);
        this.offered.putAll(allocatable.byName(config));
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
        withPins.addAll(other.withPins);
        allFree = other.allFree;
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
        if (!podInfo.pins().isEmpty()) {
            withPins.add(podInfo);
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
        withPins.remove(podInfo);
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

    public Quotas quotas() {
        return quotas;
    }

    /** The caller's to change. */
    public CpuPool cpus() {
        CpuPool pool = allFree.copy();
        withPins.forEach(podInfo -> pool.count(podInfo.pod(), podInfo.pins()));
        if (pods > withPins.size()) {
            pool.countSharer();
        }
        return pool;
    }

    /** See {@link CpuPool#shared}. */
    public IdSet sharedCpus() {
        return cpus().shared();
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
        Map<String, Integer> had = allFree.due(before.pod());
        Map<String, Integer> wants = allFree.due(after.pod());
        for (Container container : after.pod().spec().allContainers()) {
            String name = container.name();
            if (sameClass
                    && before.pod().spec().container(name).isPresent()
                    && !had.getOrDefault(name, 0).equals(wants.getOrDefault(name, 0))) {
                String message = "the exclusive CPUs of container " + name
                        + " cannot change in place; remove the pod and add it again";
                return refusal("Infeasible", message, true);
            }
        }
        // Exclusive CPUs are given anew with another QoS class.
        PodInfo keeping = after.withPins(sameClass ? before.pins() : Map.of());
        return had.equals(wants)
                ? shortage(keeping, before.plan().requested(), false).orElse(new Decision.Admitted(keeping))
                : fit(keeping, before.plan().requested(), false);
    }

    private Decision fit(PodInfo podInfo, Map<String, Long> held, boolean full) {
        return shortage(podInfo, held, full).orElseGet(() -> {
            try {
                return new Decision.Admitted(podInfo.withPins(cpus().assign(podInfo.pod(), podInfo.pins())));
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
        return lack(more, true).or(() -> tooMany).or(() -> lack(more, false)).or(() -> takenPort(podInfo.pod()));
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
                        ? "; cglet runs no device plugins, so declare it in cglet.extendedResources"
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
