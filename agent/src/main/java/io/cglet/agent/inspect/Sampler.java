package io.cglet.agent.inspect;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.IoStats;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongSupplier;

/** Reads cgroups again and again, and works out their rates from one time to the next. */
public final class Sampler {
    private final Host host;
    private final LongSupplier nanoTime;
    private final boolean thorough;
    private Map<String, Counts> last = new HashMap<>();

    private record Counts(long atNanos, Optional<CpuStats> cpu, IoStats io) {
        Optional<Rates> since(Counts before) {
            return Rates.between(before.cpu, cpu, before.io, io, Duration.ofNanos(atNanos - before.atNanos));
        }
    }

    /** Unless it is {@code thorough}, which costs two to five more reads for each cgroup, IO and OOM kills are zero. */
    public Sampler(Host host, LongSupplier nanoTime, boolean thorough) {
        this.host = host;
        this.nanoTime = nanoTime;
        this.thorough = thorough;
    }

    /** One reading, with rates over an interval for which it waits. */
    public List<Reading> readOver(Duration interval, List<CgroupIdentity> identities) throws InterruptedException {
        if (!host.simulated()) {
            for (CgroupIdentity identity : identities) {
                last.put(identity.path().toString(), count(identity.path()));
            }
            Thread.sleep(interval.toMillis());
        }
        return read(identities);
    }

    /** Leaves out those that have vanished, and forgets those that are not asked for. */
    public List<Reading> read(List<CgroupIdentity> identities) {
        CgroupReader cgroups = host.cgroups();
        Map<String, Counts> next = new HashMap<>();
        List<Reading> readings = new ArrayList<>();
        for (CgroupIdentity identity : identities) {
            CgroupPath path = identity.path();
            String key = path.toString();
            Counts now = count(path);
            Reading reading = new Reading(
                    identity,
                    cgroups.cpuLimits(path),
                    cgroups.memoryMax(path),
                    cgroups.pidsMax(path),
                    now.cpu(),
                    now.since(last.getOrDefault(key, now)),
                    host.simulated() ? Optional.empty() : cgroups.workingSet(path),
                    host.simulated() ? OptionalLong.empty() : cgroups.tasks(path),
                    cgroups.pressures(path),
                    thorough ? cgroups.memoryEvents(path).oomKills() : 0);
            if (cgroups.exists(path)) {
                next.put(key, now);
                readings.add(reading);
            }
        }
        last = next;
        return readings;
    }

    private Counts count(CgroupPath path) {
        Optional<CpuStats> cpu =
                host.simulated() ? Optional.empty() : host.cgroups().cpu(path);
        return new Counts(nanoTime.getAsLong(), cpu, thorough ? host.cgroups().totalIo(path) : IoStats.NONE);
    }
}
