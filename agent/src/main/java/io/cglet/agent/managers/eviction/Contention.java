package io.cglet.agent.managers.eviction;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Measures how much work stalls for want of a resource that others are using. The kernel's figures also count a pod
 * that waits at its own limit, so while there is one, the machine's figure is capped at the worst of everyone else's.
 */
public final class Contention {
    /** Long enough for a minute's average to forget. */
    private static final Duration MEMORY = Duration.ofMinutes(3);

    /** A pod that runs, and whether it has an IO limit, which the kernel keeps no count of. */
    public record Member(CgroupPath cgroup, boolean limitsIo) {}

    /** Percentages of the last 10 and 60 seconds. */
    public record Averages(double avg10, double avg60) {
        static final Averages NONE = new Averages(0, 0);
    }

    private final Sensors sensors;
    private final CgroupPath podsRoot;
    private final Pressure.Resource resource;
    private final Function<Pressure, Pressure.Stall> line;
    private final Map<CgroupPath, Moment> limitedAt = new HashMap<>();
    private Map<CgroupPath, Long> strikes = Map.of();

    /** The line is {@link Pressure#some} or {@link Pressure#full}. */
    public Contention(
            Sensors sensors, CgroupPath podsRoot, Pressure.Resource resource, Function<Pressure, Pressure.Stall> line) {
        this.sensors = sensors;
        this.podsRoot = podsRoot;
        this.resource = resource;
        this.line = line;
    }

    public boolean isMeasurable() {
        return sensors.pressure(CgroupPath.ROOT, resource).isPresent();
    }

    /** Looks at the pods only if the machine's figure is high enough to matter. */
    public Averages measure(int thresholdPercent, Supplier<List<Member>> pods, Moment now) {
        Averages machine = of(CgroupPath.ROOT);
        if (Math.max(machine.avg10(), machine.avg60()) < thresholdPercent) {
            return machine;
        }
        List<Member> members = pods.get();
        noteLimited(members, now);
        if (limitedAt.isEmpty()) {
            return machine;
        }
        Averages worst = Stream.concat(
                        members.stream().map(Member::cgroup).filter(pod -> !limitedAt.containsKey(pod)),
                        sensors.topCgroups().stream().filter(top -> !podsRoot.startsWith(top)))
                .map(this::of)
                .reduce(
                        Averages.NONE,
                        (a, b) -> new Averages(Math.max(a.avg10(), b.avg10()), Math.max(a.avg60(), b.avg60())));
        return new Averages(Math.min(machine.avg10(), worst.avg10()), Math.min(machine.avg60(), worst.avg60()));
    }

    private Averages of(CgroupPath cgroup) {
        return sensors.pressure(cgroup, resource)
                .map(line)
                .map(stall -> new Averages(stall.avg10(), stall.avg60()))
                .orElse(Averages.NONE);
    }

    private void noteLimited(List<Member> members, Moment now) {
        Map<CgroupPath, Long> counts = new HashMap<>();
        for (Member pod : members) {
            long count = strikes(pod.cgroup());
            counts.put(pod.cgroup(), count);
            if (count != strikes.getOrDefault(pod.cgroup(), 0L)
                    || (resource == Pressure.Resource.IO && pod.limitsIo())) {
                limitedAt.put(pod.cgroup(), now);
            }
        }
        strikes = counts;
        limitedAt.values().removeIf(at -> at.plus(MEMORY).isBefore(now));
    }

    /** A pod that pages against its own memory limit waits for the disk as well. */
    private long strikes(CgroupPath pod) {
        CgroupReader cgroups = sensors.pods();
        Stream<CgroupPath> paths = cgroups.subtree(pod).stream();
        return resource == Pressure.Resource.CPU
                ? paths.flatMap(path -> cgroups.cpu(path).stream())
                        .mapToLong(CpuStats::throttledPeriods)
                        .sum()
                : paths.map(cgroups::memoryEvents)
                        .mapToLong(it -> it.high() + it.max())
                        .sum();
    }
}
