package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.settings.ControlFiles;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;

/**
 * Reads any cgroup on the machine, on v1, v2 or a hybrid. It writes nothing, keeps no state, loads no native code and
 * is safe for several threads. The root's figures are the machine's.
 *
 * <p>A cgroup that does not exist, or vanishes while it is read, is absent and no error. Any other failure is an
 * {@link UncheckedIOException}. {@link #stats} and {@link #limits} give everything; the narrower methods read fewer
 * files.
 */
public abstract sealed class CgroupReader permits V1Reader, V2Reader {
    private static final String PROCS = "cgroup.procs";

    private final Source source;
    private final CgroupMounts mounts;
    private final Optional<Hierarchy> unified;

    CgroupReader(Source source, CgroupMounts mounts) {
        this.source = source;
        this.mounts = mounts;
        this.unified = mounts.hierarchies().stream()
                .filter(hierarchy -> hierarchy.names().contains(""))
                .findAny();
    }

    /** Fails, and says what to do, if no cgroup file system is mounted. */
    public static CgroupReader ofThisMachine() throws KernelException {
        return over(new DiskSource(Path.of("/")), CgroupMounts.detect());
    }

    /** A copy of a machine's files: {@code proc/self/mountinfo}, and the mounts that it lists, below a folder. */
    public static CgroupReader below(Path root) throws KernelException {
        Source files = new DiskSource(root.toAbsolutePath());
        return over(
                files, CgroupMounts.parse(files.read("/proc/self/mountinfo"), files.readExactly("/proc/self/cgroup")));
    }

    public static CgroupReader over(Kernel kernel, CgroupMounts mounts) {
        return over(new KernelSource(kernel), mounts);
    }

    private static CgroupReader over(Source source, CgroupMounts mounts) {
        return mounts.version() == CgroupVersion.V2 ? new V2Reader(source, mounts) : new V1Reader(source, mounts);
    }

    public final CgroupVersion version() {
        return mounts.version();
    }

    /** The highest cgroup that can be seen, which is not the root where only a subtree is mounted. */
    public final CgroupPath top() {
        return mounts.primary().root();
    }

    /** The cgroup that a folder such as /sys/fs/cgroup/cpu/a/b stands for. */
    public final Optional<CgroupPath> cgroupAt(Path folder) {
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            if (folder.startsWith(hierarchy.mountPoint())) {
                CgroupPath path = hierarchy.root();
                for (int i = hierarchy.mountPoint().getNameCount(); i < folder.getNameCount(); i++) {
                    path = path.child(folder.getName(i).toString());
                }
                return Optional.of(path);
            }
        }
        return Optional.empty();
    }

    /** On v1, in any hierarchy. */
    public final boolean exists(CgroupPath path) {
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            if (Folder.of(source, Optional.of(hierarchy), path).exists()) {
                return true;
            }
        }
        return false;
    }

    /** In order of name; on v1, those of every hierarchy. */
    public final List<CgroupPath> children(CgroupPath path) {
        Set<String> names = new TreeSet<>();
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            names.addAll(Folder.of(source, Optional.of(hierarchy), path).children());
        }
        List<CgroupPath> children = new ArrayList<>();
        for (String name : names) {
            children.add(path.child(name));
        }
        return children;
    }

    /** The cgroup and all below it, parents first. */
    public final List<CgroupPath> subtree(CgroupPath path) {
        List<CgroupPath> found = new ArrayList<>();
        if (exists(path)) {
            collect(path, found);
        }
        return found;
    }

    private void collect(CgroupPath path, List<CgroupPath> found) {
        found.add(path);
        for (CgroupPath child : children(path)) {
            collect(child, found);
        }
    }

    /**
     * The processes in this cgroup itself, in order. On v1 a parent also holds those of children that a hierarchy
     * lacks, so the hierarchy with the fewest answers.
     */
    public final List<Integer> processes(CgroupPath path) {
        Optional<Set<Integer>> fewest = Optional.empty();
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            Folder folder = Folder.of(source, Optional.of(hierarchy), path);
            if (folder.exists()) {
                Set<Integer> pids = new TreeSet<>();
                // A process of another pid namespace is listed as 0.
                folder.read(PROCS)
                        .lines()
                        .map(Integer::valueOf)
                        .filter(pid -> pid > 0)
                        .forEach(pids::add);
                if (fewest.isEmpty() || pids.size() < fewest.get().size()) {
                    fewest = Optional.of(pids);
                }
            }
        }
        return List.copyOf(fewest.orElse(Set.of()));
    }

    /** The processes of the same machine. */
    public final ProcessReader processReader() {
        return new ProcessReader(source);
    }

    /** Where a process is; on v1, the deepest of its places. Empty if it is gone or outside this cgroup namespace. */
    public final Optional<CgroupPath> cgroupOf(int pid) {
        String places = source.readExactly("/proc/" + pid + "/cgroup"); // a name may end in a space
        return mounts.hierarchies().stream()
                .flatMap(hierarchy -> hierarchy.placeOf(places).stream())
                .max(Comparator.comparingInt(place -> place.names().size()));
    }

    public final Optional<CgroupStats> stats(CgroupPath path) {
        Map<BlockDevice, IoStats> io = io(path);
        CgroupStats stats = new CgroupStats(
                cpu(path), memory(path), pids(path), io, new DiskStacks(source).total(io), pressures(path));
        return exists(path) ? Optional.of(stats) : Optional.empty();
    }

    public final Optional<CgroupLimits> limits(CgroupPath path) {
        CgroupLimits limits = readLimits(path);
        return exists(path) ? Optional.of(limits) : Optional.empty();
    }

    abstract CgroupLimits readLimits(CgroupPath path);

    public abstract Optional<CpuStats> cpu(CgroupPath path);

    public abstract Optional<MemoryStats> memory(CgroupPath path);

    public final Optional<Bytes> workingSet(CgroupPath path) {
        return occupancy(path).map(Occupancy::workingSet);
    }

    /** Reads two files, so it may be called many times a second. */
    public abstract Optional<Occupancy> occupancy(CgroupPath path);

    public abstract MemoryEvents memoryEvents(CgroupPath path);

    public abstract Map<BlockDevice, IoStats> io(CgroupPath path);

    /** See {@link CgroupStats#totalIo}. */
    public final IoStats totalIo(CgroupPath path) {
        return new DiskStacks(source).total(io(path));
    }

    public abstract CpuLimits cpuLimits(CgroupPath path);

    /** In bytes. */
    public abstract Limit memoryMax(CgroupPath path);

    /** The memory that reclaim must leave it, if its ancestors are protected too. v1 has none. */
    public final Limit memoryMin(CgroupPath path) {
        String text = version() == CgroupVersion.V2 ? unified(path).read(ControlFiles.V2_MEMORY_MIN) : "";
        return Fields.limit(text.isEmpty() ? "0" : text);
    }

    public final Limit pidsMax(CgroupPath path) {
        return folder(Controller.PIDS, path).limit(ControlFiles.PIDS_MAX);
    }

    public final Optional<PidsStats> pids(CgroupPath path) {
        OptionalLong tasks = tasks(path);
        if (tasks.isEmpty()) {
            return Optional.empty();
        }
        Folder folder = folder(Controller.PIDS, path);
        // Where there is a local file, the other one counts descendants too.
        String events = folder.read(folder.has("pids.events.local") ? "pids.events.local" : "pids.events");
        return Optional.of(new PidsStats(tasks.getAsLong(), folder.number("pids.peak"), Fields.keyed(events, "max")));
    }

    /** Processes and threads, those of descendants included. */
    public final OptionalLong tasks(CgroupPath path) {
        OptionalLong current = folder(Controller.PIDS, path).number("pids.current");
        String load = current.isEmpty() && path.isRoot() ? source.read("/proc/loadavg") : "";
        return load.isEmpty() ? current : OptionalLong.of(Fields.number(Fields.after(load, "/")));
    }

    public final Map<Pressure.Resource, Pressure> pressures(CgroupPath path) {
        Map<Pressure.Resource, Pressure> all = new EnumMap<>(Pressure.Resource.class);
        for (Pressure.Resource resource : Pressure.Resource.values()) {
            Optional<Pressure> found = pressure(path, resource);
            if (found.isEmpty()) {
                break; // a kernel has all three or none
            }
            all.put(resource, found.get());
        }
        return all;
    }

    public final Optional<Pressure> pressure(CgroupPath path, Pressure.Resource resource) {
        String name = resource.name().toLowerCase(Locale.ROOT);
        String text = unified(path).read(name.concat(".pressure"));
        text = text.isEmpty() && path.isRoot() ? source.read("/proc/pressure/".concat(name)) : text;
        return text.isEmpty() ? Optional.empty() : Optional.of(Pressure.parse(text));
    }

    /** Whether it has {@code memory.reclaim}, which came with Linux 5.19. */
    public final boolean canReclaim(CgroupPath path) {
        return unified(path).has("memory.reclaim");
    }

    /**
     * How long it has been ready to run without a CPU. Without pressure figures this is the most that any one living
     * thread of its processes has waited, so only its rise over a short time means anything.
     */
    public final Duration cpuWait(CgroupPath path) {
        return pressure(path, Pressure.Resource.CPU)
                .map(pressure -> pressure.some().total())
                .orElseGet(() -> processReader()
                        .longestRunQueueWait(subtree(path).stream()
                                .flatMap(below -> processes(below).stream())
                                .toList()));
    }

    /** Whether it, or an ancestor, has been frozen, as by {@code docker pause} or {@code systemctl freeze}. */
    public final boolean isFrozen(CgroupPath path) {
        return Fields.keyed(unified(path).read("cgroup.events"), "frozen") != 0
                || (version() == CgroupVersion.V1
                        && folder(Controller.FREEZER, path)
                                .read("freezer.state")
                                .equals("FROZEN"));
    }

    /** The text of each file that {@link CgroupVersion#render} knows and that this cgroup has. */
    public final List<ControlValue> controlValues(CgroupPath path, Bytes pageSize) {
        List<ControlValue> values = new ArrayList<>();
        for (ControlValue usual : version().render(CgroupSettings.DEFAULTS, pageSize)) {
            Folder folder = folder(usual.setting().controller(), path);
            if (folder.has(usual.file())) {
                String text = folder.read(usual.file());
                if (usual.setting() == Setting.IO_MAX) {
                    StringJoiner inOrder = new StringJoiner("\n");
                    Fields.byDisk(text).forEach((disk, rates) -> inOrder.add(disk + rates));
                    text = inOrder.toString();
                }
                values.add(new ControlValue(usual.setting(), usual.file(), text, text.equals(usual.text())));
            }
        }
        return values;
    }

    /** The text of a file that holds one setting; empty if the cgroup lacks it. */
    public final Optional<ControlValue> controlValue(CgroupPath path, ControlValue like) {
        Folder folder = folder(like.setting().controller(), path);
        return folder.has(like.file())
                ? Optional.of(new ControlValue(like.setting(), like.file(), folder.read(like.file()), false))
                : Optional.empty();
    }

    /** Such as {@code /dev/vdb}, or else the numbers. */
    public final String nameOf(BlockDevice disk) {
        String description = source.read("/sys/dev/block/" + disk + "/uevent");
        return description.contains("DEVNAME=") ? "/dev/" + Fields.after(description, "DEVNAME=") : disk.toString();
    }

    /** The kernel's estimate of what can be allocated without swapping. */
    public final Optional<Bytes> machineMemoryAvailable() {
        String meminfo = source.read("/proc/meminfo");
        return meminfo.isEmpty()
                ? Optional.empty()
                : Optional.of(new Bytes(Fields.keyed(meminfo, "MemAvailable:") * 1024));
    }

    /** The swap in use on the whole machine. */
    final Bytes machineSwap() {
        String meminfo = source.read("/proc/meminfo");
        return new Bytes(Math.max(0, Fields.keyed(meminfo, "SwapTotal:") - Fields.keyed(meminfo, "SwapFree:")) * 1024);
    }

    final Folder folder(Controller controller, CgroupPath path) {
        return Folder.of(source, mounts.hierarchyOf(controller), path);
    }

    final Folder unified(CgroupPath path) {
        return Folder.of(source, unified, path);
    }
}
