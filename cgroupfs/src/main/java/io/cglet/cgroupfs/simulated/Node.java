package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One simulated cgroup in one hierarchy. Memory is in bytes, times in microseconds. */
final class Node {
    static final long UNLIMITED = Long.MAX_VALUE;

    final CgroupPath path;
    final @Nullable Node parent;
    final Map<String, Node> children = new HashMap<>();
    /** The one that was checked longest ago comes first. */
    final Set<Integer> leaders = new LinkedHashSet<>();

    /** On v1, the hierarchy's controllers. */
    final Set<Controller> enabledForChildren = EnumSet.noneOf(Controller.class);

    boolean frozen;
    Cpu cpu = new Cpu();
    Memory memory = new Memory();
    Pids pids = new Pids();
    /** By file; a set that is absent is empty. */
    final Map<String, IdSet> cpuset = new HashMap<>();
    /** By file; a limit that is absent is unlimited. */
    final Map<String, Long> hugePagesMax = new HashMap<>();
    /** Bytes read and written, then reads and writes. */
    final Map<BlockDevice, long[]> ioLimits = new LinkedHashMap<>();

    static final class Cpu {
        long weight = 100;
        long shares = 1024;
        long quota = UNLIMITED;
        long period = 100_000;
        long burst;
    }

    static final class Memory {
        long max = UNLIMITED;
        long high = UNLIMITED;
        long min;
        long low;
        /** On v1, memory and swap together. */
        long swapMax = UNLIMITED;

        long oomGroup;
        long swappiness = 60;
        long unreclaimable;
        long cache;
        /** Whether the cache has been read more than once, which puts it in the working set. */
        boolean cacheIsActive;

        long peak;
        long oomKills;
    }

    static final class Pids {
        long max = UNLIMITED;
        long hits;
    }

    Node(CgroupPath path, @Nullable Node parent) {
        this.path = path;
        this.parent = parent;
    }

    boolean has(Controller controller) {
        return parent != null && parent.enabledForChildren.contains(controller);
    }

    void reset(Controller controller) {
        switch (controller) {
            case CPU -> cpu = new Cpu();
            case MEMORY -> memory = new Memory();
            case PIDS -> pids = new Pids();
            case CPUSET -> cpuset.clear();
            case HUGETLB -> hugePagesMax.clear();
            default -> ioLimits.clear();
        }
    }

    /** Itself and all below it, parents first. */
    List<Node> subtree() {
        List<Node> all = new ArrayList<>(List.of(this));
        for (int i = 0; i < all.size(); i++) {
            all.addAll(all.get(i).children.values());
        }
        return all;
    }

    /** Itself and all above it, nearest first. */
    List<Node> lineage() {
        List<Node> all = new ArrayList<>();
        for (Node node = this; node != null; node = node.parent) {
            all.add(node);
        }
        return all;
    }

    boolean isFrozen() {
        return frozen || (parent != null && parent.isFrozen());
    }

    long cacheBytes() {
        return subtree().stream().mapToLong(node -> node.memory.cache).sum();
    }

    long activeCacheBytes() {
        return subtree().stream()
                .mapToLong(node -> node.memory.cacheIsActive ? node.memory.cache : 0)
                .sum();
    }

    long usedBytes() {
        return subtree().stream()
                .mapToLong(node -> node.memory.cache + node.memory.unreclaimable)
                .sum();
    }

    /** Drops cache until use fits or none is left, and says whether it fits. */
    boolean reclaimTo(long limitBytes) {
        long excess = limitBytes == UNLIMITED ? 0 : usedBytes() - limitBytes;
        for (Node node : excess > 0 ? subtree() : List.<Node>of()) {
            long dropped = Math.min(excess, node.memory.cache);
            node.memory.cache -= dropped;
            excess -= dropped;
        }
        return excess <= 0;
    }
}
