package io.cglet.agent.report.oom;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.oom.OomReport;
import io.cglet.cgroupfs.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** A kernel's log, limits and counts of shortages, as a test sets them. */
public final class FakeEvidence implements OomEvidence {
    final Map<CgroupPath, Long> shortages = new HashMap<>();
    final Map<CgroupPath, Limit> limits = new HashMap<>();
    boolean inherited;

    private final List<OomReport> reports = new ArrayList<>();
    private final Clock clock;

    public FakeEvidence(Clock clock) {
        this.clock = clock;
    }

    /** A full report. The root stands for the machine. */
    public void log(int pid, String name, CgroupPath victim, CgroupPath limited) {
        reports.add(new OomReport(
                reports.size(),
                clock.now(),
                pid,
                name,
                Optional.of(new Bytes(5 << 20)),
                Optional.of(victim),
                Optional.of(limited).filter(it -> !it.isRoot()),
                limited.isRoot(),
                false));
    }

    /** As the kernel counts it: on v1 in every one of these that lies below the cgroup too. */
    void runShort(CgroupPath limited, CgroupPath victim) {
        for (CgroupPath path = victim; !limited.isRoot() && path.startsWith(limited); path = path.parent()) {
            if (inherited || path.equals(limited)) {
                shortages.merge(path, 1L, Long::sum);
            }
        }
    }

    @Override
    public List<OomReport> reports() {
        return List.copyOf(reports);
    }

    @Override
    public OptionalLong shortages(CgroupPath path) {
        return OptionalLong.of(shortages.getOrDefault(path, 0L));
    }

    @Override
    public boolean shortagesAreInherited() {
        return inherited;
    }

    @Override
    public Limit memoryLimit(CgroupPath path) {
        return limits.getOrDefault(path, Limit.UNLIMITED);
    }
}
