package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import java.util.Map;
import java.util.Optional;

/**
 * What a cgroup and its descendants use. A part is empty where nothing counts it: the controller is missing or not
 * enabled there, or the kernel has no pressure figures, as on v1 but for its root and on hybrid machines.
 */
public record CgroupStats(
        Optional<CpuStats> cpu,
        Optional<MemoryStats> memory,
        Optional<PidsStats> pids,
        Map<BlockDevice, IoStats> io,
        Map<Pressure.Resource, Pressure> pressure) {

    /** Over all disks. IO through a stacked device, such as LVM's, is counted at each layer. */
    public IoStats totalIo() {
        return IoStats.sum(io.values());
    }
}
