package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.adjust.Activity;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the kernel's figures, and the history in a state folder. */
public record KernelMeter(CgroupReader cgroups, CgroupPath root, StateDir stateDir, Clock clock, boolean simulated)
        implements Meter {
    /** A simulated kernel has no stall, which is not the same as being unable to tell. */
    @Override
    public boolean reportsStalls() {
        return simulated || cgroups.pressure(root, Pressure.Resource.CPU).isPresent();
    }

    @Override
    public boolean canReclaim() {
        return simulated || cgroups.canReclaim(root);
    }

    @Override
    public Optional<Activity> activity(CgroupPath cgroup, List<CgroupPath> below) {
        return cgroups.memory(cgroup).map(memory -> {
            Map<Pressure.Resource, Duration> stalls = new HashMap<>();
            cgroups.pressures(cgroup)
                    .forEach((resource, it) -> stalls.put(resource, it.some().total()));
            Map<BlockDevice, Activity.Io> io = new HashMap<>();
            cgroups.io(cgroup)
                    .forEach((disk, it) -> io.put(
                            disk, new Activity.Io(it.readBytes() + it.writtenBytes(), it.reads() + it.writes())));
            Optional<CpuStats> cpu = cgroups.cpu(cgroup);
            Duration throttled = Stream.concat(cpu.stream(), below.stream().flatMap(it -> cgroups.cpu(it).stream()))
                    .map(CpuStats::throttled)
                    .reduce(Duration.ZERO, Duration::plus);
            long cacheBytes = Math.max(0, memory.file().value() - memory.shmem().value())
                    + memory.kernelReclaimable().value();
            return new Activity(
                    Duration.ZERO,
                    stalls,
                    cpu.map(CpuStats::usage).orElse(Duration.ZERO),
                    throttled,
                    io,
                    Math.max(0, memory.usage().value() - cacheBytes),
                    cacheBytes,
                    0,
                    memory.events().high() + memory.events().max());
        });
    }

    @Override
    public List<Recommendation> recommendations(Set<NamespacedName> pods) throws IOException {
        Instant since = clock.now().wall().minus(History.LONGEST);
        return Recommendation.of(
                new History(stateDir).ofWorkloads((pod, owner) -> pods.contains(pod), since),
                Recommendation.USUAL_LEAST);
    }
}
