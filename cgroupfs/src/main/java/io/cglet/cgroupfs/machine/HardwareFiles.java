package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads CPU topology, NUMA nodes and huge page pools from the /sys below a root folder. */
record HardwareFiles(Path root) {
    private static final String CPUS = "sys/devices/system/cpu/";
    private static final String NODES = "sys/devices/system/node/";

    Topology topology() throws IOException {
        IdSet online = ids(CPUS + "online");
        Map<Integer, IdSet> nodes = new TreeMap<>();
        for (int node : ids(NODES + "online").stream().toArray()) {
            nodes.put(node, ids(NODES + "node" + node + "/cpulist"));
        }
        // A kernel without NUMA has no such folder, and calls all memory node 0.
        boolean numa = !nodes.isEmpty();
        List<IdSet> sockets = groups(online, "topology/core_siblings_list", online);
        boolean hasLastLevel = Files.exists(root.resolve(CPUS + "cpu" + online.first() + "/cache/index3"));
        return new Topology(
                        sockets,
                        numa ? nodes : Map.of(0, online),
                        hasLastLevel ? groups(online, "cache/index3/shared_cpu_list", IdSet.EMPTY) : sockets,
                        groups(online, "topology/thread_siblings_list", IdSet.EMPTY),
                        numa ? ids(NODES + "has_memory") : IdSet.parse("0"))
                .within(new Cpuset(online, IdSet.EMPTY));
    }

    /** Divides the CPUs by a file in which each lists its siblings. */
    private List<IdSet> groups(IdSet online, String file, IdSet ifAbsent) throws IOException {
        List<IdSet> groups = new ArrayList<>();
        for (IdSet left = online; !left.isEmpty(); left = left.minus(groups.get(groups.size() - 1))) {
            IdSet siblings = ids(CPUS + "cpu" + left.first() + "/" + file);
            groups.add((siblings.isEmpty() ? ifAbsent : siblings)
                    .plus(IdSet.of(IntStream.of(left.first())))
                    .within(left));
        }
        return groups;
    }

    Map<Integer, NumaMemory> numaMemory(Bytes ofMachine) throws IOException {
        Map<Integer, NumaMemory> nodes = new TreeMap<>();
        for (int node : ids(NODES + "has_memory").stream().toArray()) {
            Path folder = root.resolve(NODES + "node" + node);
            Matcher total =
                    Pattern.compile("MemTotal: +(\\d+) kB").matcher(Files.readString(folder.resolve("meminfo")));
            if (!total.find()) {
                throw new IOException(folder.resolve("meminfo") + " has no MemTotal");
            }
            nodes.put(
                    node,
                    new NumaMemory(
                            new Bytes(1024 * Long.parseLong(total.group(1))), hugePages(folder.resolve("hugepages"))));
        }
        return nodes.isEmpty() ? Map.of(0, new NumaMemory(ofMachine, hugePages())) : nodes;
    }

    Map<Bytes, Bytes> hugePages() throws IOException {
        return hugePages(root.resolve("sys/kernel/mm/hugepages"));
    }

    private static Map<Bytes, Bytes> hugePages(Path folder) throws IOException {
        Map<Bytes, Bytes> pools = new TreeMap<>();
        try (Stream<Path> sizes = Files.isDirectory(folder) ? Files.list(folder) : Stream.of()) {
            for (Path size : sizes.toList()) {
                long pageBytes =
                        1024 * Long.parseLong(String.valueOf(size.getFileName()).replaceAll("\\D", ""));
                long pages = Long.parseLong(
                        Files.readString(size.resolve("nr_hugepages")).strip());
                if (pages > 0) {
                    pools.put(new Bytes(pageBytes), new Bytes(pages * pageBytes));
                }
            }
        }
        return pools;
    }

    private IdSet ids(String file) throws IOException {
        Path path = root.resolve(file);
        return Files.exists(path) ? IdSet.parse(Files.readString(path)) : IdSet.EMPTY;
    }
}
