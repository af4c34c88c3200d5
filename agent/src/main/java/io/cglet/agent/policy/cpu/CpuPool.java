package io.cglet.agent.policy.cpu;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.CpuManagerConfig;
import io.cglet.agent.model.config.CpuManagerConfig.Alignment;
import io.cglet.agent.model.config.CpuManagerConfig.Option;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Topology;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The node's CPUs, and which of them containers have to themselves. It is rebuilt from the pods whenever it is needed,
 * so it has no stored state that could disagree with them. Pins are by container name.
 */
public final class CpuPool {
    private final CpuManagerConfig policy;
    private final Topology topology;
    private final IdSet reserved;
    private IdSet free;
    private boolean anyoneShares;

    /** With every CPU free. */
    public CpuPool(NodeConfig config, Topology topology) {
        this.policy = config.cpuManager();
        this.topology = policy.pins() ? topology : Topology.UNKNOWN;
        long reservedMillis = config.reservations().kube().cpuMillis()
                + config.reservations().system().cpuMillis();
        IdSet all = this.topology.cpus();
        this.reserved = policy.reservedCpus().isEmpty()
                ? CpuPicker.packed(this.topology, all, (int) Math.min(all.size(), (reservedMillis + 999) / 1000), false)
                : policy.reservedCpus().within(all);
        this.free = all.minus(reserved);
    }

    private CpuPool(CpuPool other) {
        policy = other.policy;
        topology = other.topology;
        reserved = other.reserved;
        free = other.free;
        anyoneShares = other.anyoneShares;
    }

    public CpuPool copy() {
        return new CpuPool(this);
    }

    /**
     * The CPUs of every container that has none of its own. Empty if the policy pins nothing. A strict reservation gives
     * way if it came into force after all other CPUs were taken.
     */
    public IdSet shared() {
        return isStrict() && !free.isEmpty() ? free : free.plus(reserved);
    }

    private boolean isStrict() {
        return policy.has(Option.STRICT_CPU_RESERVATION);
    }

    /** How many CPUs each container that is due any gets: a whole number of them, in a Guaranteed pod. */
    public Map<String, Integer> due(Pod pod) {
        Map<String, Integer> counts = new LinkedHashMap<>();
        if (!topology.cores().isEmpty() && QosClass.of(pod) == QosClass.GUARANTEED) {
            for (Container container : pod.spec().allContainers()) {
                Quantity cpu = container.resources().request(ResourceRequirements.CPU);
                if (cpu.signum() > 0 && cpu.isWhole()) {
                    counts.put(container.name(), (int) Math.min(cpu.value(), Short.MAX_VALUE));
                }
            }
        }
        return counts;
    }

    /** Takes in a pod that has these CPUs. */
    public void count(Pod pod, Map<String, Cpuset> pins) {
        pins.values().forEach(pin -> free = free.minus(pin.cpus()));
        anyoneShares |= pins.size() < pod.spec().withEphemeral().count();
    }

    /** Takes in any pod that has no CPUs of its own. */
    public void countSharer() {
        anyoneShares = true;
    }

    /** Those of its earlier pins that a pod, which is not counted, may keep under the policy now in force. */
    public Map<String, Cpuset> stillValid(Pod pod, Map<String, Cpuset> earlier) {
        Map<String, Cpuset> kept = new TreeMap<>();
        due(pod).forEach((name, count) -> {
            IdSet cpus = earlier.getOrDefault(name, Cpuset.INHERITED).cpus();
            if (cpus.size() == count && usable(free).containsAll(cpus)) {
                kept.put(name, withMemory(cpus));
            }
        });
        return kept;
    }

    /**
     * The pins for a pod that is not counted. It keeps what it can of its earlier ones.
     *
     * @throws PinningException if it cannot have all that it is due
     */
    public Map<String, Cpuset> assign(Pod pod, Map<String, Cpuset> earlier) throws PinningException {
        Map<String, Integer> due = due(pod);
        Map<String, Cpuset> pins = stillValid(pod, earlier);
        IdSet area = free;
        if (policy.alignsPods() && pins.isEmpty() && !due.isEmpty()) {
            area = aligned("the pod", usable(free), peak(pod, due));
        }
        for (Map.Entry<String, Integer> container : due.entrySet()) {
            if (!pins.containsKey(container.getKey())) {
                pins.put(
                        container.getKey(),
                        pin(
                                container.getKey(),
                                availableTo(pod, container.getKey(), pins).within(area),
                                container.getValue()));
            }
        }
        requireCpuForSharers(pod, pins);
        return pins;
    }

    /** Those from which a container may be given its own, beside the pins that its pod has so far. */
    public IdSet availableTo(Pod pod, String container, Map<String, Cpuset> pins) {
        return usable(free.minus(heldBeside(pod, container, pins)));
    }

    /** Those that pods can have to themselves, taken or not. */
    public IdSet allocatable() {
        return topology.cpus().minus(reserved);
    }

    public void requireCpuForSharers(Pod pod, Map<String, Cpuset> pins) throws PinningException {
        CpuPool after = copy();
        after.count(pod, pins);
        if (after.anyoneShares && after.free.isEmpty() && isStrict()) {
            throw new PinningException(
                    PinningException.SHORTAGE,
                    "strict-cpu-reservation would leave no CPU to the containers that share");
        }
    }

    /** A plain init container ends before the next starts, so others may have the same CPUs; a sidecar does not. */
    private static IdSet heldBeside(Pod pod, String container, Map<String, Cpuset> pins) {
        PodSpec spec = pod.spec();
        boolean plainInit = PodPhases.isPlainInit(spec, container);
        return spec.allContainers().stream()
                .map(Container::name)
                .takeWhile(name -> !plainInit || !name.equals(container))
                .filter(name -> !PodPhases.isPlainInit(spec, name))
                .map(name -> pins.getOrDefault(name, Cpuset.INHERITED).cpus())
                .reduce(IdSet.EMPTY, IdSet::plus);
    }

    /** The most that the pod's containers have at once. */
    public static int peak(Pod pod, Map<String, Integer> due) {
        int lasting = 0;
        int peak = 0;
        for (Map.Entry<String, Integer> container : due.entrySet()) {
            peak = Math.max(peak, lasting + container.getValue());
            lasting += PodPhases.isPlainInit(pod.spec(), container.getKey()) ? 0 : container.getValue();
        }
        return peak;
    }

    /** A core with fewer threads than the others would leave another half taken, so it is never a whole one. */
    private IdSet usable(IdSet cpus) {
        int threadsPerCore = topology.threadsPerCore();
        return policy.has(Option.FULL_PCPUS_ONLY)
                ? topology.cores().stream()
                        .filter(core -> core.size() == threadsPerCore && cpus.containsAll(core))
                        .reduce(IdSet.EMPTY, IdSet::plus)
                : cpus;
    }

    public Cpuset pin(String container, IdSet available, int count) throws PinningException {
        String who = "container " + container;
        boolean wholeCores = policy.has(Option.FULL_PCPUS_ONLY);
        int group = wholeCores ? topology.threadsPerCore() : 1;
        if (count % group != 0) {
            throw new PinningException(
                    PinningException.SMT,
                    who + " requests " + count + " CPUs, and full-pcpus-only gives whole cores of " + group);
        }
        IdSet from = aligned(who, available, count);
        return withMemory(
                policy.has(Option.DISTRIBUTE_CPUS_ACROSS_NUMA)
                        ? CpuPicker.distributed(topology, from, count, group)
                        : CpuPicker.packed(topology, from, count, policy.has(Option.PREFER_ALIGN_CPUS_BY_UNCORECACHE)));
    }

    /** The available CPUs on the NUMA nodes that the topology policy chooses. */
    private IdSet aligned(String who, IdSet available, int count) throws PinningException {
        if (available.size() < count) {
            boolean onlyHalves = policy.has(Option.FULL_PCPUS_ONLY) && free.size() >= count;
            throw new PinningException(
                    onlyHalves ? PinningException.SMT : PinningException.SHORTAGE,
                    who + " requests " + count + " exclusive CPUs, but " + available.size() + " are free"
                            + (onlyHalves ? " in whole cores" : ""));
        }
        if (policy.alignment() == Alignment.NONE) {
            return available;
        }
        NumaChoice choice = NumaChoice.of(topology, available, count);
        if (!choice.satisfies(policy.alignment())) {
            throw new PinningException(
                    PinningException.TOPOLOGY,
                    "the " + count + " CPUs of " + who + " would span " + choice.width()
                            + " NUMA nodes, and topologyManagerPolicy allows "
                            + (policy.alignment() == Alignment.RESTRICTED ? choice.leastWidth() : 1));
        }
        return available.within(choice.cpus());
    }

    private Cpuset withMemory(IdSet cpus) {
        boolean aligns = policy.alignment() != Alignment.NONE;
        return new Cpuset(cpus, aligns ? topology.nodesOf(cpus).within(topology.memoryNodes()) : IdSet.EMPTY);
    }
}
