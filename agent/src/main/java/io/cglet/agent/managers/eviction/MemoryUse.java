package io.cglet.agent.managers.eviction;

import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.util.Optional;

/**
 * The memory of a cgroup or of the machine.
 *
 * @param workingSetBytes the kubelet's measure, which includes page cache that has been read twice
 * @param heldBytes what only a kill would free: all but the page cache of files on a disk
 */
public record MemoryUse(long capacityBytes, long workingSetBytes, long heldBytes) {
    public static Optional<MemoryUse> of(CgroupReader cgroups, CgroupPath path, long capacityBytes) {
        return cgroups.occupancy(path)
                .map(it -> new MemoryUse(
                        capacityBytes, it.workingSet().value(), it.held().value()));
    }

    /** The part of the working set that could be dropped. */
    public long activeCacheBytes() {
        return Math.max(0, workingSetBytes - heldBytes);
    }

    /** What would be left if the cache were dropped. */
    public SignalObservation level() {
        return SignalObservation.of(capacityBytes, heldBytes);
    }

    /** What the kubelet would say is left. */
    public SignalObservation levelWithCache() {
        return SignalObservation.of(capacityBytes, workingSetBytes);
    }
}
