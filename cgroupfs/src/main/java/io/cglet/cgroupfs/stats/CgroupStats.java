package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import java.util.Map;
import java.util.Optional;

/**
 * What a cgroup and its descendants use. A part is empty where nothing counts it: the controller is missing or not
 * enabled there, or the kernel has no pressure figures, as on v1 but for its root and on hybrid machines.
 *
 * @param totalIo over all devices, with IO that passes through a stack of them, such as LVM on RAID, counted once
 */
public record CgroupStats(
        Optional<CpuStats> cpu,
        Optional<MemoryStats> memory,
        Optional<PidsStats> pids,
        Map<BlockDevice, IoStats> io,
        IoStats totalIo,
        Map<Pressure.Resource, Pressure> pressure) {}
