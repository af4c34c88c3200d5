package io.cglet.agent.inspect;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupLimits;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CgroupStats;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Watches some cgroups, their ancestors and everyone's CPU time, from when it is made until {@link #end}. */
final class CgroupSampler {
    private final Host host;
    private final CgroupReader cgroups;
    private final LongSupplier nanoTime;
    private final Set<CgroupPath> subjects;
    private final Map<CgroupPath, Sample> first;
    private final Map<CgroupPath, CpuTime> firstCpuTimes;

    private record Sample(long atNanos, CgroupStats stats, Duration cpuWait) {}

    private record CpuTime(long atNanos, Duration usage) {}

    CgroupSampler(Host host, LongSupplier nanoTime, List<CgroupPath> subjects) {
        this.host = host;
        this.cgroups = host.cgroups();
        this.nanoTime = nanoTime;
        this.subjects = Set.copyOf(subjects);
        this.firstCpuTimes = cpuTimes(cgroups.subtree(cgroups.top()));
        this.first = sampleAll();
    }

    private static List<CgroupPath> lineage(CgroupPath subject) {
        return Stream.iterate(subject, CgroupPath::parent)
                .limit(subject.names().size() + 1L)
                .toList();
    }

    /** The subjects and their ancestors, as far as they exist. */
    private Map<CgroupPath, Sample> sampleAll() {
        Map<CgroupPath, Sample> found = new HashMap<>();
        subjects.stream()
                .flatMap(subject -> lineage(subject).stream())
                .distinct()
                .forEach(path -> {
                    Duration waited = subjects.contains(path) ? cgroups.cpuWait(path) : Duration.ZERO;
                    cgroups.stats(path)
                            .ifPresent(stats -> found.put(path, new Sample(nanoTime.getAsLong(), stats, waited)));
                });
        return found;
    }

    private Map<CgroupPath, CpuTime> cpuTimes(Collection<CgroupPath> paths) {
        Map<CgroupPath, CpuTime> cpuTimes = new HashMap<>();
        paths.forEach(path ->
                cgroups.cpu(path).ifPresent(cpu -> cpuTimes.put(path, new CpuTime(nanoTime.getAsLong(), cpu.usage()))));
        return cpuTimes;
    }

    /** A snapshot for each subject that exists now. One that was made meanwhile has no rates. */
    Map<CgroupPath, Snapshot> end() {
        Map<CgroupPath, Sample> second = sampleAll();
        Map<CgroupPath, Long> millis = new HashMap<>();
        cpuTimes(firstCpuTimes.keySet()).forEach((path, now) -> {
            CpuTime before = firstCpuTimes.getOrDefault(path, now);
            Duration elapsed = Duration.ofNanos(now.atNanos() - before.atNanos());
            millis.put(path, Math.round(1000 * Rates.share(now.usage().minus(before.usage()), elapsed)));
        });
        Map<CgroupPath, Observation> seen = new HashMap<>();
        second.forEach((path, sample) -> seen.put(path, observe(path, sample, millis)));
        Map<CgroupPath, Snapshot> snapshots = new HashMap<>();
        for (CgroupPath subject : subjects) {
            List<Observation> chain = lineage(subject).stream()
                    .filter(seen::containsKey)
                    .map(seen::get)
                    .toList();
            Map<BlockDevice, String> disks = new HashMap<>();
            chain.forEach(it -> it.limits().io().keySet().forEach(disk -> disks.put(disk, cgroups.nameOf(disk))));
            if (seen.containsKey(subject)) {
                snapshots.put(
                        subject,
                        new Snapshot(chain, cgroups.isFrozen(subject), cgroups.version(), host.machine(), disks));
            }
        }
        return snapshots;
    }

    private Observation observe(CgroupPath path, Sample now, Map<CgroupPath, Long> millis) {
        Sample before = first.getOrDefault(path, now);
        List<Observation.Neighbour> neighbours = new ArrayList<>();
        for (CgroupPath sibling : path.isRoot() ? List.<CgroupPath>of() : cgroups.children(path.parent())) {
            if (!sibling.equals(path)
                    && (host.simulated() || cgroups.tasks(sibling).orElse(1) > 0)) {
                CgroupIdentity identity = host.inventory().identify(sibling);
                neighbours.add(new Observation.Neighbour(
                        identity,
                        cgroups.cpuLimits(sibling).weight(),
                        millis.getOrDefault(sibling, 0L),
                        busiest(identity, millis)));
            }
        }
        return new Observation(
                host.inventory().identify(path),
                cgroups.limits(path).orElse(CgroupLimits.NONE),
                cgroups.memoryMin(path),
                before.stats(),
                now.stats(),
                Duration.ofNanos(now.atNanos() - before.atNanos()),
                now.cpuWait().minus(before.cpuWait()),
                neighbours,
                host.inventory().held().sourcesOf(path));
    }

    /** Goes down while one child accounts for a good part of the use, and stops at a pod or container. */
    private CgroupIdentity busiest(CgroupIdentity identity, Map<CgroupPath, Long> millis) {
        long total = millis.getOrDefault(identity.path(), 0L);
        if (total == 0
                || identity.kind() == CgroupIdentity.Kind.POD
                || identity.kind() == CgroupIdentity.Kind.CONTAINER) {
            return identity;
        }
        return cgroups.children(identity.path()).stream()
                .filter(child -> millis.getOrDefault(child, 0L) * 3 > total)
                .max(Comparator.comparingLong(child -> millis.getOrDefault(child, 0L)))
                .map(child -> busiest(host.inventory().identify(child), millis))
                .orElse(identity);
    }
}
