package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.settings.ControlFiles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;

/** A hierarchy for each controller. A cgroup need not be in all: systemd makes a unit's only where it is wanted. */
final class V1Reader extends CgroupReader {
    /** cpuacct.stat counts in USER_HZ, which is 100 on every architecture that Java runs on. */
    private static final long MILLIS_PER_TICK = 10;

    private static final String USAGE = "memory.usage_in_bytes";

    V1Reader(Source source, CgroupMounts mounts) {
        super(source, mounts);
    }

    @Override
    public Optional<CpuStats> cpu(CgroupPath path) {
        Folder accounts = folder(Controller.CPUACCT, path);
        OptionalLong nanos = accounts.number("cpuacct.usage");
        if (nanos.isEmpty()) {
            // The v2 hierarchy of a hybrid machine counts CPU time without any controller.
            return V2Reader.cpuIn(unified(path));
        }
        String ticks = accounts.read("cpuacct.stat");
        String stat = folder(Controller.CPU, path).read("cpu.stat");
        return Optional.of(new CpuStats(
                Duration.ofNanos(nanos.getAsLong()),
                Duration.ofMillis(Fields.keyed(ticks, "user") * MILLIS_PER_TICK),
                Duration.ofMillis(Fields.keyed(ticks, "system") * MILLIS_PER_TICK),
                Fields.keyed(stat, "nr_periods"),
                Fields.keyed(stat, "nr_throttled"),
                Duration.ofNanos(Fields.keyed(stat, "throttled_time"))));
    }

    @Override
    public Optional<MemoryStats> memory(CgroupPath path) {
        Folder folder = folder(Controller.MEMORY, path);
        OptionalLong usage = folder.number(USAGE);
        if (usage.isEmpty()) {
            return Optional.empty();
        }
        String stat = folder.read("memory.stat");
        return Optional.of(new MemoryStats(
                new Bytes(usage.getAsLong()),
                workingSet(usage.getAsLong(), stat),
                Fields.bytes(stat, "total_rss"),
                Fields.bytes(stat, "total_cache"),
                Fields.bytes(stat, "total_mapped_file"),
                Fields.bytes(stat, "total_shmem"),
                folder.bytes("memory.kmem.usage_in_bytes").orElse(Bytes.ZERO),
                Bytes.ZERO,
                Fields.bytes(stat, "total_swap"),
                folder.bytes("memory.max_usage_in_bytes"),
                Fields.keyed(stat, "total_pgfault"),
                Fields.keyed(stat, "total_pgmajfault"),
                Fields.keyed(stat, "total_workingset_refault_file"),
                memoryEvents(path)));
    }

    @Override
    public Optional<Occupancy> occupancy(CgroupPath path) {
        Folder folder = folder(Controller.MEMORY, path);
        String stat = folder.read("memory.stat");
        long usage = folder.number(USAGE).orElse(0);
        long cache = Fields.keyed(stat, "total_cache") - Fields.keyed(stat, "total_shmem");
        return stat.isEmpty()
                ? Optional.empty()
                : Optional.of(new Occupancy(
                        workingSet(usage, stat),
                        new Bytes(Math.max(0, usage - cache)),
                        new Bytes(Math.max(
                                0, Fields.keyed(stat, "total_shmem") - Fields.keyed(stat, "total_mapped_file")))));
    }

    private static Bytes workingSet(long usage, String stat) {
        return new Bytes(Math.max(0, usage - Fields.keyed(stat, "total_inactive_file")));
    }

    /** Memory and swap together are charged first, so where swap is ruled out that is the counter which fails. */
    @Override
    public MemoryEvents memoryEvents(CgroupPath path) {
        Folder folder = folder(Controller.MEMORY, path);
        long failures = folder.number("memory.failcnt").orElse(0)
                + folder.number("memory.memsw.failcnt").orElse(0);
        return new MemoryEvents(0, failures, 0, Fields.keyed(folder.read("memory.oom_control"), "oom_kill"));
    }

    @Override
    public Map<BlockDevice, IoStats> io(CgroupPath path) {
        Folder folder = folder(Controller.IO, path);
        Map<BlockDevice, String> bytes = Fields.byDisk(folder.read("blkio.throttle.io_service_bytes_recursive"));
        if (bytes.isEmpty()) {
            return Map.of();
        }
        Map<BlockDevice, String> counts = Fields.byDisk(folder.read("blkio.throttle.io_serviced_recursive"));
        Map<BlockDevice, IoStats> disks = new TreeMap<>();
        bytes.forEach((disk, lines) -> disks.put(
                disk,
                new IoStats(
                        Fields.number(Fields.after(lines, " Read ")),
                        Fields.number(Fields.after(lines, " Write ")),
                        Fields.number(Fields.after(counts.getOrDefault(disk, ""), " Read ")),
                        Fields.number(Fields.after(counts.getOrDefault(disk, ""), " Write ")))));
        return disks;
    }

    @Override
    public CpuLimits cpuLimits(CgroupPath path) {
        Folder folder = folder(Controller.CPU, path);
        OptionalLong shares = folder.number(ControlFiles.V1_SHARES);
        return shares.isEmpty()
                ? CpuLimits.NONE
                : new CpuLimits(
                        shares,
                        folder.limit(ControlFiles.V1_QUOTA),
                        folder.number(ControlFiles.V1_PERIOD).orElse(CpuLimits.NONE.periodMicros()));
    }

    @Override
    public Limit memoryMax(CgroupPath path) {
        return folder(Controller.MEMORY, path).limit(ControlFiles.V1_MEMORY_MAX);
    }

    @Override
    CgroupLimits readLimits(CgroupPath path) {
        Limit memory = memoryMax(path);
        Limit both = folder(Controller.MEMORY, path).limit(ControlFiles.V1_MEMORY_AND_SWAP_MAX);
        Limit swap = both.isUnlimited() ? both : Limit.of(Math.max(0, both.orElse(0) - memory.orElse(0)));
        return new CgroupLimits(cpuLimits(path), memory, Limit.UNLIMITED, swap, pidsMax(path), ioLimits(path));
    }

    private Map<BlockDevice, IoLimit> ioLimits(CgroupPath path) {
        Folder folder = folder(Controller.IO, path);
        List<Map<BlockDevice, String>> rates = new ArrayList<>();
        for (String file : List.of(
                ControlFiles.V1_READ_BPS,
                ControlFiles.V1_WRITE_BPS,
                ControlFiles.V1_READ_IOPS,
                ControlFiles.V1_WRITE_IOPS)) {
            rates.add(Fields.byDisk(folder.read(file)));
        }
        Map<BlockDevice, IoLimit> limits = new TreeMap<>();
        for (Map<BlockDevice, String> limited : rates) {
            for (BlockDevice disk : limited.keySet()) {
                List<Limit> four = rates.stream()
                        .map(rate -> Fields.rate(rate.getOrDefault(disk, "").trim()))
                        .toList();
                limits.put(disk, new IoLimit(four.get(0), four.get(1), four.get(2), four.get(3)));
            }
        }
        return limits;
    }
}
