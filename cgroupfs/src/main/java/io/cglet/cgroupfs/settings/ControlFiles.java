package io.cglet.cgroupfs.settings;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Function;

/** The files that hold settings, and the text of each. */
public final class ControlFiles {
    public static final String PIDS_MAX = "pids.max";
    public static final String CPUSET_CPUS = "cpuset.cpus";
    public static final String CPUSET_MEMS = "cpuset.mems";
    public static final String HUGETLB_PREFIX = "hugetlb.";

    public static final String V2_WEIGHT = "cpu.weight";
    public static final String V2_QUOTA = "cpu.max";
    public static final String V2_BURST = "cpu.max.burst";
    public static final String V2_MEMORY_MAX = "memory.max";
    public static final String V2_MEMORY_MIN = "memory.min";
    static final String V2_MEMORY_LOW = "memory.low";
    public static final String V2_MEMORY_HIGH = "memory.high";
    public static final String V2_SWAP_MAX = "memory.swap.max";
    static final String V2_OOM_GROUP = "memory.oom.group";
    public static final String V2_IO_MAX = "io.max";

    public static final String V1_SHARES = "cpu.shares";
    public static final String V1_QUOTA = "cpu.cfs_quota_us";
    public static final String V1_PERIOD = "cpu.cfs_period_us";
    public static final String V1_BURST = "cpu.cfs_burst_us";
    public static final String V1_MEMORY_MAX = "memory.limit_in_bytes";
    public static final String V1_MEMORY_AND_SWAP_MAX = "memory.memsw.limit_in_bytes";
    public static final String V1_READ_BPS = "blkio.throttle.read_bps_device";
    public static final String V1_WRITE_BPS = "blkio.throttle.write_bps_device";
    public static final String V1_READ_IOPS = "blkio.throttle.read_iops_device";
    public static final String V1_WRITE_IOPS = "blkio.throttle.write_iops_device";

    /** The rates of a disk that has no line in io.max. */
    public static final String V2_IO_UNLIMITED = "rbps=max wbps=max riops=max wiops=max";

    private ControlFiles() {}

    public static List<ControlValue> render(CgroupVersion version, CgroupSettings settings, Bytes pageSize) {
        boolean v1 = version == CgroupVersion.V1;
        List<ControlValue> values = new ArrayList<>(v1 ? v1(settings, pageSize) : v2(settings, pageSize));
        for (Map.Entry<Bytes, Bytes> limit : new TreeMap<>(settings.hugePagesMax()).entrySet()) {
            long page = limit.getKey().value();
            String file = HUGETLB_PREFIX + hugePageName(page) + (v1 ? ".limit_in_bytes" : ".max");
            values.add(value(Setting.HUGE_PAGES_MAX, file, limit.getValue().value() / page * page, "max"));
        }
        if (!settings.cpuset().cpus().isEmpty()) {
            values.add(value(Setting.CPUSET, CPUSET_CPUS, settings.cpuset().cpus(), ""));
        }
        if (!settings.cpuset().memoryNodes().isEmpty()) {
            values.add(value(Setting.CPUSET, CPUSET_MEMS, settings.cpuset().memoryNodes(), ""));
        }
        return Collections.unmodifiableList(values);
    }

    /** As mem_fmt in mm/hugetlb_cgroup.c spells it. */
    private static String hugePageName(long bytes) {
        if (bytes >= 1 << 30) {
            return (bytes >> 30) + "GB";
        }
        return bytes >= 1 << 20 ? (bytes >> 20) + "MB" : (bytes >> 10) + "KB";
    }

    private static List<ControlValue> v2(CgroupSettings settings, Bytes pageSize) {
        Limit min = Limit.of(settings.memoryMin());
        Limit low = Limit.of(settings.memoryLow());
        return List.of(
                value(Setting.CPU_WEIGHT, V2_WEIGHT, settings.weightCurve().weight(settings.cpuShares()), "100"),
                value(
                        Setting.CPU_QUOTA,
                        V2_QUOTA,
                        Storable.quotaMicros(settings) + " " + settings.cpuPeriodMicros(),
                        "max 100000"),
                value(Setting.CPU_BURST, V2_BURST, Storable.burstMicros(settings), "0"),
                value(Setting.MEMORY_MAX, V2_MEMORY_MAX, Storable.memory(settings.memoryMax(), pageSize), "max"),
                value(Setting.MEMORY_MIN, V2_MEMORY_MIN, Storable.memory(min, pageSize), "0"),
                value(Setting.MEMORY_LOW, V2_MEMORY_LOW, Storable.memory(low, pageSize), "0"),
                value(Setting.MEMORY_HIGH, V2_MEMORY_HIGH, Storable.memory(settings.memoryHigh(), pageSize), "max"),
                value(Setting.SWAP_MAX, V2_SWAP_MAX, Storable.memory(settings.swapMax(), pageSize), "max"),
                value(Setting.OOM_GROUP, V2_OOM_GROUP, settings.oomGroup() ? "1" : "0", "0"),
                value(Setting.PIDS_MAX, PIDS_MAX, Storable.pids(settings.pidsMax()), "max"),
                io(
                        V2_IO_MAX,
                        settings,
                        V2_IO_UNLIMITED,
                        limit -> "rbps=" + limit.rbps() + " wbps=" + limit.wbps() + " riops="
                                + Storable.iops(limit.riops()) + " wiops=" + Storable.iops(limit.wiops())));
    }

    private static List<ControlValue> v1(CgroupSettings settings, Bytes pageSize) {
        long unlimited = Storable.unlimitedBytes(pageSize);
        long memory = Storable.memory(settings.memoryMax(), pageSize).orElse(unlimited);
        long memoryAndSwap = Storable.memoryAndSwap(settings, pageSize).orElse(unlimited);
        return List.of(
                value(Setting.CPU_WEIGHT, V1_SHARES, settings.cpuShares().value(), "1024"),
                value(
                        Setting.CPU_QUOTA,
                        V1_QUOTA,
                        Storable.quotaMicros(settings).orElse(-1),
                        "-1"),
                value(Setting.CPU_QUOTA, V1_PERIOD, settings.cpuPeriodMicros(), "100000"),
                value(Setting.CPU_BURST, V1_BURST, Storable.burstMicros(settings), "0"),
                value(Setting.MEMORY_MAX, V1_MEMORY_MAX, memory, Long.toString(unlimited)),
                value(Setting.SWAP_MAX, V1_MEMORY_AND_SWAP_MAX, memoryAndSwap, Long.toString(unlimited)),
                value(Setting.PIDS_MAX, PIDS_MAX, Storable.pids(settings.pidsMax()), "max"),
                io(V1_READ_BPS, settings, "max", limit -> limit.rbps().toString()),
                io(V1_WRITE_BPS, settings, "max", limit -> limit.wbps().toString()),
                io(
                        V1_READ_IOPS,
                        settings,
                        "max",
                        limit -> Storable.iops(limit.riops()).toString()),
                io(
                        V1_WRITE_IOPS,
                        settings,
                        "max",
                        limit -> Storable.iops(limit.wiops()).toString()));
    }

    private static ControlValue io(
            String file, CgroupSettings settings, String unlimited, Function<IoLimit, String> format) {
        StringJoiner lines = new StringJoiner("\n");
        for (Map.Entry<BlockDevice, IoLimit> disk : new TreeMap<>(settings.ioLimits()).entrySet()) {
            String rates = format.apply(disk.getValue());
            if (!rates.equals(unlimited)) {
                lines.add(disk.getKey() + " " + rates);
            }
        }
        return value(Setting.IO_MAX, file, lines, "");
    }

    private static ControlValue value(Setting setting, String file, Object value, String kernelDefault) {
        String text = value.toString();
        return new ControlValue(setting, file, text, text.equals(kernelDefault));
    }
}
