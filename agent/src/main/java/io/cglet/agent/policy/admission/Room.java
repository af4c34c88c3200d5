package io.cglet.agent.policy.admission;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.cpu.CpuPool;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.Totals;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the pods on a node hold of it, and whether one more fits: by count, requests, host ports and exclusive CPUs. */
public final class Room {
    private final NodeConfig config;
    private final NodeResources allocatable;
    private final Map<String, Long> offered;
    private final Totals<String> used;
    private final List<Tenant> withPorts = new ArrayList<>();
    private final List<Tenant> withPins = new ArrayList<>();
    private final CpuPool allFree;
    private int pods;

    /** An empty node of this capacity. */
    public Room(NodeConfig config, NodeResources capacity) {
        this.config = config;
        this.allocatable = capacity.allocatable(config);
        this.offered = allocatable.byName(config);
        this.used = new Totals<>();
        this.allFree = new CpuPool(config, capacity.hardware().topology());
    }

    private Room(Room other) {
        config = other.config;
        allocatable = other.allocatable;
        offered = other.offered;
        used = other.used.copy();
        withPorts.addAll(other.withPorts);
        withPins.addAll(other.withPins);
        allFree = other.allFree;
        pods = other.pods;
    }

    /** Another room, with these pods as well. */
    public Room with(Collection<Tenant> more) {
        Room room = new Room(this);
        more.forEach(room::count);
        return room;
    }

    /** Takes in a pod, whether or not it fits. */
    public void count(Tenant tenant) {
        tenant.plan().requested().forEach(used::add);
        if (!portsOf(tenant.pod()).isEmpty()) {
            withPorts.add(tenant);
        }
        if (!tenant.pins().isEmpty()) {
            withPins.add(tenant);
        }
        pods++;
    }

    /** Undoes {@link #count}. */
    public void release(Tenant tenant) {
        tenant.plan().requested().forEach((resource, amount) -> used.add(resource, -amount));
        withPorts.remove(tenant);
        withPins.remove(tenant);
        pods--;
    }

    /** The caller's to change. */
    public CpuPool cpus() {
        CpuPool pool = allFree.copy();
        withPins.forEach(tenant -> pool.count(tenant.pod(), tenant.pins()));
        if (pods > withPins.size()) {
            pool.countSharer();
        }
        return pool;
    }

    /** See {@link CpuPool#shared}. */
    public IdSet sharedCpus() {
        return cpus().shared();
    }

    public Verdict judge(Tenant newcomer) {
        return judge(newcomer, Map.of(), pods >= config.maxPods());
    }

    /**
     * For a new version of a pod that is not counted. Asking for no more of something always fits, even on a node that
     * a new configuration has left overcommitted.
     */
    public Verdict judgeEdit(Tenant before, Tenant after) {
        Map<String, Integer> had = allFree.due(before.pod());
        Map<String, Integer> wants = allFree.due(after.pod());
        for (Container container : after.pod().spec().allContainers()) {
            String name = container.name();
            if (before.plan().qosClass() == after.plan().qosClass()
                    && before.pod().spec().container(name).isPresent()
                    && !had.getOrDefault(name, 0).equals(wants.getOrDefault(name, 0))) {
                return new Verdict.Refused(
                        new Obstacle(
                                "Infeasible",
                                "the exclusive CPUs of container " + name
                                        + " cannot change in place; remove the pod and add it again"),
                        true);
            }
        }
        Tenant keeping = after.withPins(before.pins());
        return had.equals(wants)
                ? shortage(keeping, before.plan().requested(), false).orElse(new Verdict.Fits(keeping))
                : judge(keeping, before.plan().requested(), false);
    }

    private Verdict judge(Tenant tenant, Map<String, Long> held, boolean full) {
        return shortage(tenant, held, full).orElseGet(() -> {
            try {
                return new Verdict.Fits(tenant.withPins(cpus().assign(tenant.pod(), tenant.pins())));
            } catch (PinningException e) {
                return new Verdict.Refused(e.obstacle(), false);
            }
        });
    }

    private Optional<Verdict> shortage(Tenant tenant, Map<String, Long> held, boolean full) {
        Map<String, Long> more = new LinkedHashMap<>(tenant.plan().requested());
        more.entrySet().removeIf(it -> it.getValue() <= held.getOrDefault(it.getKey(), 0L));
        return lack(more, true)
                .or(() -> full
                        ? refusal(
                                "OutOfpods", "the node already has its " + config.maxPods() + " pods (maxPods)", false)
                        : Optional.empty())
                .or(() -> lack(more, false))
                .or(() -> takenPort(tenant.pod()));
    }

    private Optional<Verdict> lack(Map<String, Long> asked, boolean onEmptyNode) {
        for (Map.Entry<String, Long> request : asked.entrySet()) {
            String resource = request.getKey();
            long available = offered.getOrDefault(resource, 0L);
            long taken = onEmptyNode ? 0 : used.get(resource);
            if (isKnown(resource) && request.getValue() > available - taken) {
                String have = Amounts.format(resource, available);
                return refusal(
                        "OutOf" + resource,
                        "it requests " + Amounts.format(resource, request.getValue()) + " of " + resource + ", but "
                                + (onEmptyNode
                                        ? "only " + have + " is allocatable"
                                        : "other pods hold " + Amounts.format(resource, taken) + " of the allocatable "
                                                + have)
                                + (resource.contains("/") && !offered.containsKey(resource)
                                        ? "; cglet runs no device plugins, so declare it in cglet.extendedResources"
                                        : ""),
                        onEmptyNode);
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

    private Optional<Verdict> takenPort(Pod pod) {
        for (Scheduling.HostPort port : portsOf(pod)) {
            for (Tenant holder : withPorts) {
                if (portsOf(holder.pod()).stream().anyMatch(port::collidesWith)) {
                    return refusal(
                            "NodePorts",
                            "host port " + port + " is held by pod "
                                    + holder.pod().key(),
                            false);
                }
            }
        }
        return Optional.empty();
    }

    private static List<Scheduling.HostPort> portsOf(Pod pod) {
        return pod.spec().scheduling().hostPorts();
    }

    private static Optional<Verdict> refusal(String reason, String message, boolean neverFits) {
        return Optional.of(new Verdict.Refused(new Obstacle(reason, message), neverFits));
    }
}
