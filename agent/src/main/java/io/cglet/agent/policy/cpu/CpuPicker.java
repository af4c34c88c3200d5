package io.cglet.agent.policy.cpu;

import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Topology;
import java.util.Comparator;
import java.util.List;

/**
 * Picks CPUs in the kubelet's order (cm/cpumanager/cpu_assignment.go): the largest whole units first, and within each
 * level the unit that has the fewest free, so that whole ones are left for later.
 */
final class CpuPicker {
    private final Topology topology;
    private final List<List<IdSet>> largestFirst;
    private IdSet free;
    private IdSet taken = IdSet.EMPTY;
    private int needed;

    private CpuPicker(Topology topology, IdSet free, int needed) {
        this.topology = topology;
        this.free = free;
        this.needed = needed;
        List<IdSet> nodes = List.copyOf(topology.numaNodes().values());
        this.largestFirst = topology.sockets().size() >= nodes.size()
                ? List.of(nodes, topology.sockets(), topology.cores())
                : List.of(topology.sockets(), nodes, topology.cores());
    }

    /** There must be enough that are free. */
    static IdSet packed(Topology topology, IdSet free, int count, boolean byCache) {
        CpuPicker picker = new CpuPicker(topology, free, count);
        picker.takeWhole(picker.ordered(1));
        picker.takeWhole(picker.ordered(2));
        if (byCache) {
            picker.takeByCache();
        }
        picker.takeWhole(picker.ordered(3));
        picker.takeThreads();
        return picker.taken;
    }

    /** Splits them evenly, in groups of this many, over the fewest NUMA nodes that allow it. */
    static IdSet distributed(Topology topology, IdSet free, int count, int group) {
        List<IdSet> roomiestFirst = topology.numaNodes().values().stream()
                .map(free::within)
                .sorted(Comparator.comparingInt(node -> -node.size()))
                .toList();
        int groups = count / group;
        for (int width = 1; width <= Math.min(groups, roomiestFirst.size()); width++) {
            IdSet taken = IdSet.EMPTY;
            for (int i = 0; i < width; i++) {
                int share = group * (groups / width + (i < groups % width ? 1 : 0));
                if (roomiestFirst.get(i).size() >= share) {
                    taken = taken.plus(packed(topology, roomiestFirst.get(i), share, false));
                }
            }
            if (taken.size() == count) {
                return taken;
            }
        }
        return packed(topology, free, count, false);
    }

    /** The units of the given depth that have free CPUs, in the order of their parents and then their own. */
    private List<IdSet> ordered(int depth) {
        List<IdSet> units = List.of(free);
        for (List<IdSet> level : largestFirst.subList(0, depth)) {
            units = units.stream()
                    .flatMap(parent -> fullestFirst(level, parent).stream())
                    .distinct()
                    .toList();
        }
        return units;
    }

    private List<IdSet> fullestFirst(List<IdSet> level, IdSet parent) {
        IdSet freeInParent = free.within(parent);
        return level.stream()
                .filter(unit -> !unit.within(freeInParent).isEmpty())
                .sorted(Comparator.comparingInt(unit -> unit.within(free).size()))
                .toList();
    }

    private void takeWhole(List<IdSet> units) {
        for (IdSet unit : units) {
            if (unit.size() <= needed && free.containsAll(unit)) {
                take(unit);
            }
        }
    }

    /** Whole caches, and then the rest from one cache if any can hold it. */
    private void takeByCache() {
        takeWhole(fullestFirst(topology.caches(), free));
        fullestFirst(topology.caches(), free).stream()
                .map(free::within)
                .filter(cache -> cache.size() >= needed)
                .findFirst()
                .ifPresent(cache -> free = cache);
    }

    private void takeThreads() {
        take(IdSet.of(ordered(3).stream()
                .flatMap(core -> core.within(free).stream().boxed())
                .limit(needed)
                .mapToInt(Integer::intValue)));
    }

    private void take(IdSet cpus) {
        taken = taken.plus(cpus);
        free = free.minus(cpus);
        needed -= cpus.size();
    }
}
