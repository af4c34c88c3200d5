package io.cglet.agent.policy.numa;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.config.CpuManagerConfig;
import io.cglet.agent.model.config.CpuManagerConfig.Alignment;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.cpu.CpuPool;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.policy.resources.PodTotals;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Topology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Gives a pod its exclusive CPUs, its memory and its share of the devices, on the same NUMA nodes where the policy asks for
 * that. It is rebuilt from the pods whenever it is needed.
 */
public final class TopologyManager {
    /** What a container, or a whole pod, is to have placed. */
    public record Demand(int cpus, Map<String, Long> memoryBytes, Map<String, Long> devices) {
        public static final Demand NONE = new Demand(0, Map.of(), Map.of());
    }

    private final CpuManagerConfig policy;
    private final Topology topology;
    private final IdSet allNodes;
    private final CpuPool cpus;
    private final MemoryPool memory;
    private final DeviceInventory inventory;
    private final Holdings others = new Holdings();

    /** The pool has the CPUs of every other pod counted. */
    public TopologyManager(NodeConfig config, Hardware hardware, DeviceInventory inventory, CpuPool cpus) {
        this.policy = config.cpuManager();
        this.topology = hardware.topology();
        this.allNodes = topology.nodesOf(topology.cpus()).plus(topology.memoryNodes());
        this.cpus = cpus;
        this.memory = new MemoryPool(config.memoryManager(), hardware);
        this.inventory = inventory;
    }

    public void count(Pod pod, Assignment assignment) {
        cpus.count(pod, assignment.pins());
        others.addPod(pod.spec(), assignment);
    }

    public IdSet allocatableCpus() {
        return cpus.allocatable();
    }

    public List<NumaBlock> allocatableMemory() {
        return memory.allocatable();
    }

    /** By container, without those that have none. Devices count only where they are aligned. */
    public Map<String, Demand> demands(Pod pod) {
        Map<String, Integer> due = cpus.due(pod);
        Map<String, Demand> demands = new LinkedHashMap<>();
        for (Container it : pod.spec().allContainers()) {
            Map<String, Long> devices = inventory.requestsOf(it);
            devices.keySet()
                    .removeIf(resource -> policy.alignment() == Alignment.NONE
                            || !pool(resource).isOn(allNodes));
            demands.put(
                    it.name(),
                    new Demand(
                            due.getOrDefault(it.name(), 0),
                            memory.due(pod, it.resources().requests()),
                            devices));
        }
        demands.values().removeIf(Demand.NONE::equals);
        return demands;
    }

    private DevicePool pool(String resource) {
        return new DevicePool(resource, inventory.listing(resource));
    }

    /** What a pod that is not counted may keep of an earlier assignment under the policies now in force. */
    public Assignment stillValid(Pod pod, Assignment earlier) {
        Holdings held = others.copy();
        Map<String, List<NumaBlock>> kept = new HashMap<>();
        for (Container container : pod.spec().allContainers()) {
            String name = container.name();
            Map<String, Long> bytes = memory.due(pod, container.resources().requests());
            boolean keepsMemory = NumaBlock.amounts(earlier.memoryOf(name)).equals(bytes)
                    && memory.fits(bytes, earlier.memoryNodesOf(name), held);
            Map<String, Long> had = NumaBlock.amounts(earlier.blocksOf(name));
            List<NumaBlock> blocks = earlier.blocksOf(name).stream()
                    .filter(it -> it.isMemory()
                            ? keepsMemory
                            : had.getOrDefault(it.resource(), 0L)
                                    == container
                                            .resources()
                                            .limit(it.resource())
                                            .value())
                    .toList();
            held.addContainer(pod.spec(), name, blocks);
            kept.put(name, blocks);
        }
        return new Assignment(cpus.stillValid(pod, earlier.pins()), kept);
    }

    /** Whether it has all the CPUs and memory that it is due. */
    public boolean isComplete(Pod pod, Assignment assignment) {
        return demands(pod).entrySet().stream()
                .map(it -> lacking(it.getKey(), it.getValue(), assignment))
                .allMatch(it -> it.cpus() == 0 && it.memoryBytes().isEmpty());
    }

    private static Demand lacking(String container, Demand demand, Assignment has) {
        Map<String, Long> devices = new TreeMap<>(demand.devices());
        devices.keySet().removeIf(resource -> !has.blocksOf(container, resource).isEmpty());
        return new Demand(
                has.pins().containsKey(container) ? 0 : demand.cpus(),
                has.memoryOf(container).isEmpty() ? demand.memoryBytes() : Map.of(),
                devices);
    }

    /**
     * For a pod that is not counted. It keeps what it can of its earlier assignment.
     *
     * @throws PinningException if it cannot have all that it is due
     */
    public Assignment assign(Pod pod, Assignment earlier) throws PinningException {
        Map<String, Demand> demands = demands(pod);
        Assignment kept = stillValid(pod, earlier);
        if (demands.values().stream()
                .allMatch(it -> it.memoryBytes().isEmpty() && it.devices().isEmpty())) {
            return new Assignment(cpus.assign(pod, kept.pins()), kept.blocks());
        }
        return new Placement(pod, kept).complete(demands);
    }

    /** One pod's assignment, as it grows container by container. */
    private final class Placement {
        private final Pod pod;
        private final Assignment kept;
        private final List<IdSet> masks = Hints.masks(allNodes);
        private final Holdings held = others.copy();
        private final Map<String, Cpuset> pins;
        private Optional<IdSet> podNodes = Optional.empty();
        private Optional<IdSet> podMemoryNodes = Optional.empty();

        Placement(Pod pod, Assignment kept) {
            this.pod = pod;
            this.kept = kept;
            this.pins = new HashMap<>(kept.pins());
        }

        Assignment complete(Map<String, Demand> demands) throws PinningException {
            if (policy.alignsPods() && policy.alignment() != Alignment.NONE) {
                alignPod(demands);
            }
            Map<String, List<NumaBlock>> blocks = new HashMap<>();
            for (Container container : pod.spec().allContainers()) {
                String name = container.name();
                List<NumaBlock> own = new ArrayList<>(kept.blocksOf(name));
                own.addAll(place(name, lacking(name, demands.getOrDefault(name, Demand.NONE), kept)));
                held.addContainer(pod.spec(), name, own);
                blocks.put(name, own);
            }
            cpus.requireCpuForSharers(pod, pins);
            return new Assignment(pins, blocks);
        }

        private void alignPod(Map<String, Demand> demands) throws PinningException {
            Map<String, Quantity> requests = pod.spec().containerRequests();
            Map<String, Long> devices = new TreeMap<>(PodTotals.byName(requests));
            devices.keySet()
                    .removeIf(resource -> demands.values().stream()
                            .noneMatch(it -> it.devices().containsKey(resource)));
            Demand whole = new Demand(CpuPool.peak(pod, cpus.due(pod)), memory.due(pod, requests), devices);
            IdSet nodes = demands.keySet().stream().map(this::keptNodes).reduce(IdSet.EMPTY, IdSet::plus);
            if (nodes.isEmpty()) {
                nodes = choose("the pod", whole, cpus.availableTo(pod, "", Map.of()));
                podMemoryNodes = memory.hints(whole.memoryBytes(), masks, held).bestWithin(nodes);
            }
            podNodes = Optional.of(nodes);
        }

        /** What a container already has is not moved, so the rest goes near it if it can. */
        private IdSet keptNodes(String container) {
            return kept.blocksOf(container).stream()
                    .map(NumaBlock::nodes)
                    .reduce(
                            topology.nodesOf(kept.pins()
                                    .getOrDefault(container, Cpuset.INHERITED)
                                    .cpus()),
                            IdSet::plus);
        }

        private List<NumaBlock> place(String name, Demand demand) throws PinningException {
            String who = "container " + name;
            IdSet available = cpus.availableTo(pod, name, pins);
            IdSet given = podNodes.orElse(keptNodes(name));
            IdSet nodes = given.isEmpty() ? choose(who, demand, available) : given;
            if (demand.cpus() > 0) {
                IdSet near = available.within(cpusOn(nodes));
                pins.put(name, cpus.pin(name, near.size() >= demand.cpus() ? near : available, demand.cpus()));
            }
            List<NumaBlock> blocks = new ArrayList<>();
            if (!demand.memoryBytes().isEmpty()) {
                Hints hints = memory.hints(demand.memoryBytes(), masks, held);
                IdSet chosen = podMemoryNodes
                        .or(() -> hints.bestWithin(nodes))
                        .or(() -> hints.bestWithin(allNodes))
                        .orElseThrow(() -> new PinningException(
                                PinningException.SHORTAGE,
                                who + " requests " + hints.what()
                                        + ", and no NUMA nodes that it may use have that much left"));
                demand.memoryBytes().forEach((resource, bytes) -> blocks.add(new NumaBlock(resource, chosen, bytes)));
            }
            demand.devices().forEach((resource, count) -> {
                DevicePool pool = pool(resource);
                blocks.addAll(pool.take(
                        count, pool.hints(count, masks, held).bestWithin(nodes).orElse(nodes), held));
            });
            return blocks;
        }

        /** As with a kubelet, a set is preferred if it is as narrow as each demand could ever be met on. */
        private IdSet choose(String who, Demand demand, IdSet availableCpus) throws PinningException {
            if (policy.alignment() == Alignment.NONE || demand.equals(Demand.NONE)) {
                return allNodes;
            }
            List<Hints> hints = new ArrayList<>();
            if (demand.cpus() > 0) {
                hints.add(Hints.of(
                        demand.cpus() + " of cpu",
                        masks,
                        mask -> availableCpus.within(cpusOn(mask)).size() >= demand.cpus(),
                        mask -> cpusOn(mask).size() >= demand.cpus()));
            }
            if (!demand.memoryBytes().isEmpty()) {
                hints.add(memory.hints(demand.memoryBytes(), masks, held));
            }
            demand.devices()
                    .forEach((resource, count) -> hints.add(pool(resource).hints(count, masks, held)));
            Optional<IdSet> preferred = masks.stream()
                    .filter(mask -> mask.size() == 1 || policy.alignment() != Alignment.SINGLE_NUMA_NODE)
                    .filter(mask -> hints.stream().allMatch(it -> it.prefers(mask)))
                    .findFirst();
            if (preferred.isEmpty() && policy.alignment() != Alignment.BEST_EFFORT) {
                throw new PinningException(
                        PinningException.TOPOLOGY,
                        "no NUMA nodes that topologyManagerPolicy allows have all that " + who + " requests: "
                                + hints.stream().map(Hints::toString).collect(Collectors.joining("; ")));
            }
            return preferred
                    .or(() -> masks.stream()
                            .filter(mask -> hints.stream()
                                    .allMatch(it -> it.bestWithin(mask).isPresent()))
                            .findFirst())
                    .orElse(allNodes);
        }

        private IdSet cpusOn(IdSet nodes) {
            return nodes.stream()
                    .mapToObj(node -> topology.numaNodes().getOrDefault(node, IdSet.EMPTY))
                    .reduce(IdSet.EMPTY, IdSet::plus);
        }
    }
}
