package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import java.util.Map;

/**
 * A cgroup's own limits, whatever its ancestors allow. Memory is in bytes. What the kernel lacks is unlimited.
 *
 * @param swapMax swap alone, on v1 too
 */
public record CgroupLimits(
        CpuLimits cpu, Limit memoryMax, Limit memoryHigh, Limit swapMax, Limit pidsMax, Map<BlockDevice, IoLimit> io) {
    public static final CgroupLimits NONE = new CgroupLimits(
            CpuLimits.NONE, Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED, Map.of());
}
