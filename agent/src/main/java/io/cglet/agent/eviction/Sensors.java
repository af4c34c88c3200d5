package io.cglet.agent.eviction;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Pressure;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Where the figures about pressure come from. A failure to read one is an {@link UncheckedIOException}. */
public interface Sensors {
    /** The kernel that holds the pods. */
    CgroupReader pods();

    /** Of all that runs on the machine. */
    Optional<MemoryUse> machineMemory();

    Optional<Level> machineTasks();

    /** Of the file system that holds the pods' logs. */
    DiskSpace disk();

    DiskSpace diskOf(Path folder);

    /** Of the machine, for the root. */
    Optional<Pressure> pressure(CgroupPath cgroup, Pressure.Resource resource);

    /** The cgroups at the top of the machine's tree. */
    List<CgroupPath> topCgroups();
}
