package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * How a machine's CPUs share hardware. Each list divides the CPUs among its sets.
 *
 * @param numaNodes by number; a node without CPUs is left out
 * @param caches those of the last level
 * @param memoryNodes the NUMA nodes that have memory
 */
public record Topology(
        List<IdSet> sockets, Map<Integer, IdSet> numaNodes, List<IdSet> caches, List<IdSet> cores, IdSet memoryNodes) {
    public static final Topology UNKNOWN = new Topology(List.of(), Map.of(), List.of(), List.of(), IdSet.EMPTY);

    public Topology {
        numaNodes = Collections.unmodifiableMap(new TreeMap<>(numaNodes));
    }

    /** Of the CPUs that are online. It reads a few files for each. */
    public static Topology detect() throws IOException {
        return new HardwareFiles(Path.of("/")).topology();
    }

    /** A machine with a NUMA node and a cache for each socket, on which a core's threads have adjacent numbers. */
    public static Topology uniform(int sockets, int coresPerSocket, int threadsPerCore) {
        List<IdSet> packages = runs(sockets, coresPerSocket * threadsPerCore);
        return new Topology(
                packages,
                IntStream.range(0, sockets).boxed().collect(Collectors.toMap(node -> node, packages::get)),
                packages,
                runs(sockets * coresPerSocket, threadsPerCore),
                IdSet.of(IntStream.range(0, sockets)));
    }

    private static List<IdSet> runs(int count, int length) {
        return IntStream.range(0, count)
                .mapToObj(i -> IdSet.of(IntStream.range(i * length, (i + 1) * length)))
                .toList();
    }

    public IdSet cpus() {
        return sockets.stream().reduce(IdSet.EMPTY, IdSet::plus);
    }

    /** Of the largest core. */
    public int threadsPerCore() {
        return cores.stream().mapToInt(IdSet::size).max().orElse(1);
    }

    /** The NUMA nodes of these CPUs. */
    public IdSet nodesOf(IdSet cpus) {
        return IdSet.of(numaNodes.entrySet().stream()
                .filter(node -> !node.getValue().within(cpus).isEmpty())
                .mapToInt(Map.Entry::getKey));
    }

    /** The part of the machine that a cpuset leaves. */
    public Topology within(Cpuset allowed) {
        IdSet cpus = allowed.cpus().isEmpty() ? cpus() : allowed.cpus();
        Map<Integer, IdSet> nodes = new TreeMap<>(numaNodes);
        nodes.replaceAll((node, own) -> own.within(cpus));
        nodes.values().removeIf(IdSet::isEmpty);
        return new Topology(
                within(sockets, cpus),
                nodes,
                within(caches, cpus),
                within(cores, cpus),
                allowed.memoryNodes().isEmpty() ? memoryNodes : memoryNodes.within(allowed.memoryNodes()));
    }

    private static List<IdSet> within(List<IdSet> units, IdSet cpus) {
        return units.stream().map(cpus::within).filter(unit -> !unit.isEmpty()).toList();
    }
}
