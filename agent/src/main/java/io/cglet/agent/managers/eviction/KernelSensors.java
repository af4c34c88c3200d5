package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.Io;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.OpenFiles;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.stats.ProcessReader;
import io.cglet.cgroupfs.watch.FileCreations;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads this machine. */
public record KernelSensors(Machine machine, Optional<CgroupReader> whole, CgroupReader pods, Path stateDir)
        implements Sensors {
    /**
     * The kubelet's figure leaves out the kernel's own memory and its reserves, which can exceed a threshold, and then
     * the OOM killer comes first. So what the kernel calls unavailable counts as held too.
     */
    @Override
    public Optional<MemoryUse> machineMemory() {
        long capacity = machine.memory().value();
        long unavailable = whole.flatMap(CgroupReader::machineMemoryAvailable)
                .map(available -> capacity - available.value())
                .orElse(0L);
        return whole.flatMap(reader -> MemoryUse.of(reader, reader.top(), capacity))
                .map(use -> new MemoryUse(capacity, use.workingSetBytes(), Math.max(use.heldBytes(), unavailable)));
    }

    @Override
    public Optional<SignalObservation> machineTasks() {
        return whole.flatMap(
                        reader -> reader.tasks(CgroupPath.ROOT).stream().boxed().findFirst())
                .map(tasks -> SignalObservation.of(machine.pidLimit(), tasks));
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
    public boolean isSameDisk(Path one, Path other) {
        return Io.get(() -> Files.getAttribute(one, "unix:dev").equals(Files.getAttribute(other, "unix:dev")));
    }

    @Override
    public Map<CgroupPath, Long> bytesWritten(Set<CgroupPath> podCgroups) {
        Map<CgroupPath, Long> written = new HashMap<>();
        if (whole.isEmpty() || !Files.isReadable(Path.of("/proc/1/io"))) {
            return written;
        }
        ProcessReader processes = whole.get().processReader();
        Map<Integer, CgroupPath> places = new HashMap<>();
        for (CgroupPath cgroup : whole.get().subtree(whole.get().top())) {
            whole.get().processes(cgroup).forEach(pid -> places.put(pid, cgroup));
        }
        podCgroups.forEach(pod -> processesOf(pod).forEach(pid -> places.put(pid, pod)));
        places.forEach((pid, cgroup) -> {
            long bytes = processes.written(pid).value();
            // A kernel thread, such as a loop device's, only writes again what a process wrote.
            if (bytes > 0 && !processes.arguments(pid).isEmpty()) {
                written.merge(cgroup, bytes, Long::sum);
            }
        });
        return written;
    }

    private List<Integer> processesOf(CgroupPath pod) {
        return pods.subtree(pod).stream()
                .flatMap(path -> pods.processes(path).stream())
                .toList();
    }

    @Override
    public Map<Object, Long> openFiles(CgroupPath pod, Path folder) {
        return Io.get(() -> OpenFiles.sizes(processesOf(pod), folder));
    }

    @Override
    public Map<CgroupPath, Long> filesCreated(Path folder, Duration window) {
        Map<Integer, Optional<CgroupPath>> places = new HashMap<>();
        Map<CgroupPath, Long> created = new HashMap<>();
        try {
            FileCreations.watch(
                    folder,
                    window,
                    (pid, change) -> places.computeIfAbsent(pid, it -> whole.flatMap(reader -> reader.cgroupOf(it)))
                            .ifPresent(cgroup -> created.merge(cgroup, (long) change, Long::sum)));
            return created;
        } catch (KernelException notForThisUserOrKernel) {
            return Map.of();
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
