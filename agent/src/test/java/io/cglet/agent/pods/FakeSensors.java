package io.cglet.agent.pods;

import io.cglet.agent.managers.eviction.MemoryUse;
import io.cglet.agent.managers.eviction.Sensors;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Pressure;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Reads pods from the simulated kernel. The rest of the machine is what a test says it is. */
final class FakeSensors implements Sensors {
    static final long DISK_BYTES = 10_000 * TestNode.MI;
    static final long INODES = 100_000;

    /** Memory that something other than the pods holds. */
    long outsideBytes;

    long outsideTasks;
    long freeDiskBytes = DISK_BYTES;
    long freeInodes = INODES;
    int memoryLooks;

    final Map<CgroupPath, Long> written = new HashMap<>();
    final Map<CgroupPath, Long> openFileBytes = new HashMap<>();
    final Map<CgroupPath, Long> filesPerSecond = new HashMap<>();

    private final Map<List<Object>, Pressure> stalls = new HashMap<>();
    private final Supplier<SimulatedKernel> kernel;

    FakeSensors(Supplier<SimulatedKernel> kernel) {
        this.kernel = kernel;
    }

    void stall(CgroupPath cgroup, Pressure.Resource resource, double avg10, double avg60) {
        Pressure.Stall stall = new Pressure.Stall(avg10, avg60, 0, Duration.ZERO);
        stalls.put(List.of(cgroup, resource), new Pressure(stall, stall));
    }

    @Override
    public CgroupReader pods() {
        return kernel.get().reader();
    }

    @Override
    public Optional<MemoryUse> machineMemory() {
        memoryLooks++;
        return MemoryUse.of(
                        pods(), CgroupPath.ROOT, TestNode.CAPACITY.memoryBytes().orElseThrow())
                .map(use -> new MemoryUse(
                        use.capacityBytes(), use.workingSetBytes() + outsideBytes, use.heldBytes() + outsideBytes));
    }

    @Override
    public Optional<SignalObservation> machineTasks() {
        long ofPods = pods().tasks(CgroupPath.of("/cglet")).orElse(0);
        return Optional.of(SignalObservation.of(TestNode.CAPACITY.pids().orElseThrow(), outsideTasks + ofPods));
    }

    @Override
    public Optional<CgroupReader> whole() {
        return Optional.of(pods());
    }

    @Override
    public Path stateDir() {
        return Path.of("/var/lib/cglet");
    }

    @Override
    public boolean isSameDisk(Path one, Path other) {
        return true;
    }

    @Override
    public Map<CgroupPath, Long> bytesWritten(Set<CgroupPath> podCgroups) {
        return Map.copyOf(written);
    }

    @Override
    public Map<Object, Long> openFiles(CgroupPath pod, Path folder) {
        return Map.of(1, openFileBytes.getOrDefault(pod, 0L));
    }

    @Override
    public Map<CgroupPath, Long> filesCreated(Path folder, Duration window) {
        Map<CgroupPath, Long> created = new HashMap<>(filesPerSecond);
        created.replaceAll((cgroup, rate) -> rate * window.toMillis() / 1000);
        return created;
    }

    @Override
    public Optional<Pressure> pressure(CgroupPath cgroup, Pressure.Resource resource) {
        return Optional.of(
                stalls.getOrDefault(List.of(cgroup, resource), new Pressure(Pressure.Stall.NONE, Pressure.Stall.NONE)));
    }

    @Override
    public List<CgroupPath> topCgroups() {
        return List.of(CgroupPath.of("/cglet"), CgroupPath.of("/system.slice"));
    }

    @Override
    public DiskSpace diskOf(Path folder) {
        return new DiskSpace(
                new Bytes(DISK_BYTES),
                new Bytes(freeDiskBytes),
                new Bytes(DISK_BYTES - freeDiskBytes),
                INODES,
                freeInodes);
    }
}
