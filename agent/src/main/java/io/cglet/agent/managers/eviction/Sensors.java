package io.cglet.agent.managers.eviction;

import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Pressure;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Where the figures about pressure come from. A failure to read one is an {@link UncheckedIOException}. */
public interface Sensors {
    /** The kernel that holds the pods. */
    CgroupReader pods();

    /** Of all that runs on the machine. */
    Optional<MemoryUse> machineMemory();

    Optional<SignalObservation> machineTasks();

    /** The machine's real cgroups, which differ from {@link #pods} under a simulated kernel; empty if it has none. */
    Optional<CgroupReader> whole();

    /** Holds the pods' logs and volumes. */
    Path stateDir();

    DiskSpace diskOf(Path folder);

    boolean isSameDisk(Path one, Path other);

    /**
     * What the living processes of each of these pods, and of each other cgroup, have written to any disk. Empty if not
     * all processes can be read. Blocks.
     */
    Map<CgroupPath, Long> bytesWritten(Set<CgroupPath> podCgroups);

    /** The size of each file that a pod has open for writing on a folder's file system. Blocks. */
    Map<Object, Long> openFiles(CgroupPath pod, Path folder);

    /** By cgroup, the files created less those deleted in the coming window. Empty if that cannot be seen. Blocks. */
    Map<CgroupPath, Long> filesCreated(Path folder, Duration window);

    /** Of the machine, for the root. */
    Optional<Pressure> pressure(CgroupPath cgroup, Pressure.Resource resource);

    /** The cgroups at the top of the machine's tree. */
    List<CgroupPath> topCgroups();
}
