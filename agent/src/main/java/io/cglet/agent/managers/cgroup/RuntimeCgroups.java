package io.cglet.agent.managers.cgroup;

import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Limit;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The cgroups of a pod's containers that a runtime makes, writes and removes too, and which of the two may write now. */
final class RuntimeCgroups {
    enum Phase {
        /** Left alone: runc fails if systemd touches the scope that it is setting up. */
        STARTING,
        /** The runtime has been sent new values, and may write them at any moment. */
        UPDATING,
        /** The runtime is done. What it wrote in its own way is to be put right, and is no drift. */
        WRITTEN,
        KEPT
    }

    /** The memory limit is the one that an update under way carries. */
    private record Leaf(String container, Phase phase, Limit memoryMax) {}

    private final Map<CgroupPath, Leaf> leaves = new HashMap<>();

    void add(CgroupPath leaf, String container, boolean isStarting) {
        if (isStarting || !leaves.containsKey(leaf)) {
            leaves.put(leaf, new Leaf(container, isStarting ? Phase.STARTING : Phase.KEPT, Limit.UNLIMITED));
        }
    }

    void remove(CgroupPath leaf) {
        leaves.remove(leaf);
    }

    void beginUpdate(CgroupPath leaf, Limit memoryMax) {
        leaves.computeIfPresent(leaf, (same, it) -> new Leaf(it.container(), Phase.UPDATING, memoryMax));
    }

    void noteWritten(CgroupPath leaf) {
        leaves.computeIfPresent(leaf, (same, it) -> new Leaf(it.container(), Phase.WRITTEN, Limit.UNLIMITED));
    }

    void noteConverged() {
        leaves.replaceAll(
                (path, it) -> it.phase() == Phase.WRITTEN ? new Leaf(it.container(), Phase.KEPT, Limit.UNLIMITED) : it);
    }

    /** Of the leaf that is this cgroup, or holds it. */
    Phase phase(CgroupPath path) {
        return find(path).map(Leaf::phase).orElse(Phase.KEPT);
    }

    Optional<String> container(CgroupPath path) {
        return find(path).map(Leaf::container);
    }

    /** A memory limit waits to rise past one that the runtime has yet to write, or that write could kill. */
    CgroupSettings bounded(CgroupPath path, CgroupSettings planned) {
        Limit bound = find(path).map(Leaf::memoryMax).orElse(Limit.UNLIMITED);
        if (planned.memoryMax().compareTo(bound) <= 0) {
            return planned;
        }
        // A throttle stays below the limit, or nothing would slow a process down on its way there.
        Limit high = planned.memoryHigh().isUnlimited()
                ? Limit.UNLIMITED
                : planned.memoryHigh().min(Limit.of(Adjustment.MemoryHigh.below(bound.orElse(0))));
        return planned.withMemoryMax(bound).withMemoryHigh(high);
    }

    private Optional<Leaf> find(CgroupPath path) {
        return Optional.ofNullable(leaves.get(path))
                .or(() -> path.isRoot() ? Optional.empty() : Optional.ofNullable(leaves.get(path.parent())));
    }
}
