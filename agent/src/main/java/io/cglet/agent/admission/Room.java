package io.cglet.agent.admission;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.Pod;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.api.ResourceRequirements;
import io.cglet.agent.api.Scheduling;
import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.lifecycle.Obstacle;
import io.cglet.agent.pinning.CpuPool;
import io.cglet.agent.pinning.PinningException;
import io.cglet.agent.resources.Amounts;
import io.cglet.agent.resources.NodeResources;
import io.cglet.cgroupfs.IdSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** What the pods on a node hold of it, and whether one more fits: by count, requests, host ports and exclusive CPUs. */
public final class Room {
    private final NodeConfig config;
    private final NodeResources allocatable;
    private final Map<String, Long> offered;
    private final Map<String, Long> used;
    private final Map<Scheduling.HostPort, PodKey> ports;
    private final CpuPool cpus;
    private int pods;

    /** An empty node of this capacity. */
    public Room(NodeConfig config, NodeResources capacity) {
        this.config = config;
        this.allocatable = capacity.allocatable(config);
        this.offered = allocatable.byName(config);
        this.used = new HashMap<>();
        this.ports = new HashMap<>();
        this.cpus = new CpuPool(config, capacity.hardware().topology());
    }

    private Room(Room other) {
        config = other.config;
        allocatable = other.allocatable;
        offered = other.offered;
        used = new HashMap<>(other.used);
        ports = new HashMap<>(other.ports);
        cpus = other.cpus.copy();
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
        tenant.plan().requested().forEach((resource, amount) -> used.merge(resource, amount, Amounts::sum));
        tenant.pod()
                .spec()
                .scheduling()
                .hostPorts()
                .forEach(port -> ports.put(port, tenant.pod().key()));
        cpus.count(tenant.pod(), tenant.pins());
        pods++;
    }

    /** See {@link CpuPool#shared}. */
    public IdSet sharedCpus() {
        return cpus.shared();
    }

    public Verdict judge(Tenant newcomer) {
        return judge(newcomer, Map.of(), pods >= config.maxPods());
    }

    /**
     * For a new version of a pod that is not counted. Asking for no more of something always fits, even on a node that
     * a new configuration has left overcommitted.
     */
    public Verdict judgeEdit(Tenant before, Tenant after) {
        Map<String, Integer> had = cpus.due(before.pod());
        Map<String, Integer> wants = cpus.due(after.pod());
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
                return new Verdict.Fits(tenant.withPins(cpus.assign(tenant.pod(), tenant.pins())));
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
            long taken = onEmptyNode ? 0 : used.getOrDefault(resource, 0L);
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
        for (Scheduling.HostPort port : pod.spec().scheduling().hostPorts()) {
            for (Map.Entry<Scheduling.HostPort, PodKey> taken : ports.entrySet()) {
                if (port.collidesWith(taken.getKey())) {
                    return refusal("NodePorts", "host port " + port + " is held by pod " + taken.getValue(), false);
                }
            }
        }
        return Optional.empty();
    }

    private static Optional<Verdict> refusal(String reason, String message, boolean neverFits) {
        return Optional.of(new Verdict.Refused(new Obstacle(reason, message), neverFits));
    }
}
