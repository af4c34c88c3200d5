package io.cglet.agent.policy.cpu;

import io.cglet.agent.model.config.CpuManagerConfig;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Topology;
import java.util.Comparator;
import java.util.List;

/**
 * The NUMA nodes from which some number of CPUs would come.
 *
 * @param cpus all of those nodes' CPUs, free or not
 * @param width how many nodes they are
 * @param leastWidth how many it would take on the empty machine
 */
record NumaChoice(IdSet cpus, int width, int leastWidth) {
    /** As few nodes as can hold them now and, as in the kubelet, the lowest-numbered such. There must be enough free. */
    static NumaChoice of(Topology topology, IdSet free, int count) {
        List<IdSet> nodes = List.copyOf(topology.numaNodes().values());
        List<Integer> room =
                nodes.stream().map(node -> node.within(free).size()).toList();
        int width = width(room, count);
        IdSet cpus = IdSet.EMPTY;
        int needed = count;
        // Leaves out each high node in turn if the lower ones can do with no more nodes than are left to choose.
        for (int node = nodes.size() - 1, left = width; node >= 0 && needed > 0; node--) {
            if (width(room.subList(0, node), needed) > left) {
                cpus = cpus.plus(nodes.get(node));
                needed -= room.get(node);
                left--;
            }
        }
        return new NumaChoice(cpus, width, width(nodes.stream().map(IdSet::size).toList(), count));
    }

    private static int width(List<Integer> room, int count) {
        int width = 0;
        int held = 0;
        for (int size : room.stream().sorted(Comparator.reverseOrder()).toList()) {
            if (held < count) {
                held += size;
                width++;
            }
        }
        return held < count ? Integer.MAX_VALUE : width;
    }

    boolean satisfies(CpuManagerConfig.Alignment policy) {
        return switch (policy) {
            case NONE, BEST_EFFORT -> true;
            case RESTRICTED -> width == leastWidth;
            case SINGLE_NUMA_NODE -> width == 1;
        };
    }
}
