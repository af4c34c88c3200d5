package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.HugePageAccounting;
import io.cglet.cgroupfs.settings.ControlFiles;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;

/** The unified hierarchy. */
final class V2Reader extends CgroupReader {
    private final boolean chargesHugePages;

    V2Reader(Source source, CgroupMounts mounts) {
        super(source, mounts);
        this.chargesHugePages = HugePageAccounting.isOn(source.read("/proc/self/mountinfo"));
    }

    @Override
    public Optional<CpuStats> cpu(CgroupPath path) {
        return cpuIn(unified(path));
    }

    static Optional<CpuStats> cpuIn(Folder folder) {
        String stat = folder.read("cpu.stat");
        return stat.isEmpty()
                ? Optional.empty()
                : Optional.of(new CpuStats(
                        Fields.micros(Fields.keyed(stat, "usage_usec")),
                        Fields.micros(Fields.keyed(stat, "user_usec")),
                        Fields.micros(Fields.keyed(stat, "system_usec")),
                        Fields.keyed(stat, "nr_periods"),
                        Fields.keyed(stat, "nr_throttled"),
                        Fields.micros(Fields.keyed(stat, "throttled_usec"))));
    }

    @Override
    public Optional<MemoryStats> memory(CgroupPath path) {
        Folder folder = unified(path);
        String stat = folder.read("memory.stat");
        if (stat.isEmpty()) {
            return Optional.empty();
        }
        OptionalLong current = folder.number("memory.current");
        long usage = usage(folder, current, stat);
        // "kernel" came in Linux 5.18. Before it, its largest parts have to do.
        long kernel = Math.max(
                Fields.keyed(stat, "kernel"),
                Fields.keyed(stat, "slab") + Fields.keyed(stat, "kernel_stack") + Fields.keyed(stat, "pagetables"));
        return Optional.of(new MemoryStats(
                new Bytes(usage),
                workingSet(usage, stat),
                Fields.bytes(stat, "anon"),
                Fields.bytes(stat, "file"),
                Fields.bytes(stat, "file_mapped"),
                Fields.bytes(stat, "shmem"),
                new Bytes(kernel + Fields.keyed(stat, "sock")),
                Fields.bytes(stat, "slab_reclaimable"),
                current.isEmpty()
                        ? machineSwap()
                        : folder.bytes("memory.swap.current").orElse(Bytes.ZERO),
                folder.bytes("memory.peak"),
                Fields.keyed(stat, "pgfault"),
                Fields.keyed(stat, "pgmajfault"),
                Fields.keyed(stat, "workingset_refault_file") + Fields.keyed(stat, "workingset_refault"),
                memoryEvents(path)));
    }

    @Override
    public Optional<Occupancy> occupancy(CgroupPath path) {
        Folder folder = unified(path);
        String stat = folder.read("memory.stat");
        // Asked for many times a second, where a missing file's exception would be most of the cost.
        OptionalLong current =
                path.isRoot() && !folder.has("memory.current") ? OptionalLong.empty() : folder.number("memory.current");
        long usage = usage(folder, current, stat);
        long cache = Fields.keyed(stat, "file")
                - Fields.keyed(stat, "shmem")
                + (current.isPresent() ? Fields.keyed(stat, "slab_reclaimable") : 0);
        return stat.isEmpty()
                ? Optional.empty()
                : Optional.of(new Occupancy(
                        workingSet(usage, stat),
                        new Bytes(Math.max(0, usage - cache)),
                        new Bytes(Math.max(0, Fields.keyed(stat, "shmem") - Fields.keyed(stat, "file_mapped")))));
    }

    /** The machine's root has no memory.current. This sum is what v1 shows there, and what cAdvisor takes. */
    private long usage(Folder folder, OptionalLong current, String stat) {
        return current.isPresent()
                ? Math.max(0, current.getAsLong() - chargedHugePages(folder, stat))
                : Fields.keyed(stat, "anon") + Fields.keyed(stat, "file");
    }

    /** Huge pages are a resource of their own, whatever the mount options. memory.stat has them from Linux 6.13. */
    private long chargedHugePages(Folder folder, String stat) {
        if (!chargesHugePages || stat.contains("\nhugetlb ")) {
            return Fields.keyed(stat, "hugetlb");
        }
        return folder.number("hugetlb.2MB.current").orElse(0)
                + folder.number("hugetlb.1GB.current").orElse(0);
    }

    private static Bytes workingSet(long usage, String stat) {
        return new Bytes(Math.max(0, usage - Fields.keyed(stat, "inactive_file")));
    }

    @Override
    public MemoryEvents memoryEvents(CgroupPath path) {
        String events = unified(path).read("memory.events");
        return new MemoryEvents(
                Fields.keyed(events, "high"),
                Fields.keyed(events, "max"),
                Fields.keyed(events, "oom"),
                Fields.keyed(events, "oom_kill"));
    }

    @Override
    public Map<BlockDevice, IoStats> io(CgroupPath path) {
        Map<BlockDevice, IoStats> disks = new TreeMap<>();
        Fields.byDisk(unified(path).read("io.stat")).forEach((disk, line) -> disks.put(disk, ioStats(line)));
        return disks;
    }

    private static IoStats ioStats(String line) {
        return new IoStats(
                Fields.number(Fields.after(line, " rbytes=")),
                Fields.number(Fields.after(line, " wbytes=")),
                Fields.number(Fields.after(line, " rios=")),
                Fields.number(Fields.after(line, " wios=")));
    }

    @Override
    public CpuLimits cpuLimits(CgroupPath path) {
        Folder folder = unified(path);
        OptionalLong weight = folder.number(ControlFiles.V2_WEIGHT);
        String max = weight.isEmpty() ? "" : folder.read(ControlFiles.V2_QUOTA);
        int space = max.indexOf(' ');
        return space < 0
                ? new CpuLimits(weight, Limit.UNLIMITED, CpuLimits.NONE.periodMicros())
                : new CpuLimits(weight, Fields.limit(max.substring(0, space)), Fields.number(max.substring(space + 1)));
    }

    @Override
    public Limit memoryMax(CgroupPath path) {
        return unified(path).limit(ControlFiles.V2_MEMORY_MAX);
    }

    @Override
    CgroupLimits readLimits(CgroupPath path) {
        Folder folder = unified(path);
        Map<BlockDevice, IoLimit> io = new TreeMap<>();
        Fields.byDisk(folder.read(ControlFiles.V2_IO_MAX)).forEach((disk, line) -> io.put(disk, ioLimit(line)));
        return new CgroupLimits(
                cpuLimits(path),
                memoryMax(path),
                folder.limit(ControlFiles.V2_MEMORY_HIGH),
                folder.limit(ControlFiles.V2_SWAP_MAX),
                pidsMax(path),
                io);
    }

    private static IoLimit ioLimit(String line) {
        return new IoLimit(
                Fields.rate(Fields.after(line, "rbps=")),
                Fields.rate(Fields.after(line, "wbps=")),
                Fields.rate(Fields.after(line, "riops=")),
                Fields.rate(Fields.after(line, "wiops=")));
    }
}
