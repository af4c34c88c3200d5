package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.control.KernelCgroups;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.watch.Watch;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Consumer;

/**
 * Cgroups in memory, with the rules, rounding and errnos of Linux 6.1 with 4 KiB pages. It enforces no limit and
 * measures nothing. Its root has every controller enabled for its children, as under systemd. Watches fire on the thread
 * that causes the event, before that call returns. Safe for use by several threads.
 */
public final class SimulatedKernel {
    /** What {@link #failWrites} is given in place of a file's name when a cgroup is made. */
    public static final String MKDIR = "mkdir";
    /** Likewise, when one is removed. */
    public static final String RMDIR = "rmdir";

    private final Machine machine;
    private final SimulatedFileSystem fileSystem;
    private Cgroups cgroups;

    public SimulatedKernel(CgroupVersion version, ProcessTable processes) {
        machine = new Machine(version, processes);
        fileSystem = new SimulatedFileSystem(machine);
        cgroups = KernelCgroups.over(fileSystem, fileSystem.mounts());
    }

    /** The same code that drives a real kernel, over this one. */
    public Cgroups cgroups() {
        return cgroups;
    }

    /** The same code that reads a real kernel's figures, over this one. */
    public CgroupReader reader() {
        return cgroups.reader();
    }

    /** Builds the kernel without a controller. Call it before {@link #cgroups}. */
    public SimulatedKernel without(Controller controller) {
        machine.controllers.remove(controller);
        machine.root(controller).enabledForChildren.remove(controller);
        cgroups = KernelCgroups.over(fileSystem, fileSystem.mounts());
        return this;
    }

    /** Makes it an older kernel that lacks these control files. */
    public SimulatedKernel withoutFiles(String... files) {
        fileSystem.change(() -> machine.absentFiles.addAll(List.of(files)));
        return this;
    }

    /** Without this it has two CPUs and one NUMA node. Call it before any cgroup is made. */
    public SimulatedKernel withCpus(Topology topology) {
        fileSystem.change(() -> machine.hardware = new Cpuset(topology.cpus(), topology.memoryNodes()));
        return this;
    }

    public SimulatedKernel withSwap() {
        fileSystem.change(() -> machine.hasSwap = true);
        return this;
    }

    /** Every other device number counts as a whole disk. */
    public SimulatedKernel withPartition(BlockDevice partition) {
        fileSystem.change(() -> machine.notDisks.add(partition));
        return this;
    }

    /** Without the last newline. On v1 the file's prefix chooses the hierarchy, and that of memory is the default. */
    public String read(CgroupPath path, String file) throws KernelException {
        return fileSystem.read(locate(path, file)).strip();
    }

    /** Writes as someone other than cglet would: the kernel's rules apply, and {@link #failWrites} does not. */
    public void write(CgroupPath path, String file, String text) throws KernelException {
        fileSystem.write(locate(path, file), text, false);
    }

    private Path locate(CgroupPath path, String file) {
        Controller controller = Arrays.stream(Controller.values())
                .filter(candidate -> file.startsWith(candidate.kernelName(machine.version) + "."))
                .findAny()
                .orElse(Controller.MEMORY);
        return Path.of(fileSystem.mountPoint(controller) + path.toString(), file);
    }

    /** Refuses cglet's writes to the chosen cgroups and files until the result is closed. */
    public Watch failWrites(BiPredicate<CgroupPath, String> chosen, Errno errno) {
        return fileSystem.addFault(chosen, errno);
    }

    /** Sets what this cgroup itself uses, whatever its limit; its ancestors count it too. */
    public void setMemoryUse(CgroupPath path, Bytes unreclaimable, Bytes reclaimable) {
        change(Controller.MEMORY, path, node -> {
            node.memory.unreclaimable = unreclaimable.value();
            node.memory.cache = reclaimable.value();
            node.lineage().forEach(above -> above.memory.peak = Math.max(above.memory.peak, above.usedBytes()));
        });
    }

    /** Makes this cgroup's page cache part of its working set, as reading it again does. */
    public void rereadCache(CgroupPath path) {
        change(Controller.MEMORY, path, node -> node.memory.cacheIsActive = true);
    }

    /** Counts a kill. Ending the victim is up to the caller, and comes second on a real kernel. */
    public void recordOomKill(CgroupPath path) {
        change(Controller.MEMORY, path, machine::countOomKill);
    }

    /** Tells of a cgroup that has reached its {@code memory.high} or {@code memory.max}. */
    public void recordShortage(CgroupPath path) {
        change(Controller.MEMORY, path, node -> machine.flag(node, V2Files.LOCAL_MEMORY_EVENTS));
    }

    /** Counts a refused fork in the cgroup that tried it. */
    public void recordPidsLimitHit(CgroupPath path) {
        change(Controller.PIDS, path, node -> {
            node.pids.hits++;
            machine.flag(node, FileTable.PIDS_EVENTS);
        });
    }

    private void change(Controller controller, CgroupPath path, Consumer<Node> change) {
        try {
            fileSystem.change(() -> change.accept(machine.find(machine.root(controller), path.names())));
        } catch (Refusal absent) {
            throw new IllegalArgumentException("there is no cgroup " + path, absent);
        }
    }
}
