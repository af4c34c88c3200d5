package io.cglet.agent.eviction;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Pressure;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Reads this machine.
 *
 * @param whole its real cgroups, which differ from {@code pods} under a simulated kernel; empty if it has none
 */
public record KernelSensors(Machine machine, Optional<CgroupReader> whole, CgroupReader pods, Path stateDir)
        implements Sensors {
    /**
     * The kubelet's figure leaves out the kernel's own memory and its reserves, which can exceed a threshold, and then
     * the OOM killer comes first. So what the kernel calls unavailable counts as held too.
     */
    @Override
    public Optional<MemoryUse> machineMemory() {
        long unavailable = whole.flatMap(CgroupReader::machineMemoryAvailable)
                .map(available -> machine.memory().value() - available.value())
                .orElse(0L);
        return whole.flatMap(reader ->
                        MemoryUse.of(reader, reader.top(), machine.memory().value()))
                .map(use -> new MemoryUse(
                        use.capacityBytes(), use.workingSetBytes(), Math.max(use.heldBytes(), unavailable)));
    }

    @Override
    public Optional<Level> machineTasks() {
        return whole.flatMap(
                        reader -> reader.tasks(CgroupPath.ROOT).stream().boxed().findFirst())
                .map(tasks -> Level.of(machine.pidLimit(), tasks));
    }

    @Override
    public DiskSpace disk() {
        return diskOf(stateDir);
    }

    @Override
    public DiskSpace diskOf(Path folder) {
        try {
            return DiskSpace.of(folder);
        } catch (KernelException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public Optional<Pressure> pressure(CgroupPath cgroup, Pressure.Resource resource) {
        return whole.flatMap(reader -> reader.pressure(cgroup, resource));
    }

    @Override
    public List<CgroupPath> topCgroups() {
        return whole.map(reader -> reader.children(reader.top())).orElse(List.of());
    }
}
