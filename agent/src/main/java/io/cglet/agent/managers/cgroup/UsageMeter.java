package io.cglet.agent.managers.cgroup;

import io.cglet.agent.report.status.Consumption;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.time.Moment;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** What a pod has used under this agent, remembered past the removal of its cgroups. */
public final class UsageMeter {
    /** A fork bomb is refused thousands of times a second, and one report of it is enough for a while. */
    private static final Duration PIDS_REPORT_INTERVAL = Duration.ofSeconds(10);

    private final Map<CgroupPath, CpuStats> latest = new HashMap<>();
    private long peakBytes;

    private OptionalLong pidsHits = OptionalLong.empty();
    private Optional<Moment> pidsQuietUntil = Optional.empty();

    /** Reads a cgroup. What cannot be read keeps its last figures, since nothing is decided by them. */
    void sample(CgroupReader cgroups, CgroupPath path) {
        try {
            cgroups.cpu(path).ifPresent(cpu -> latest.put(path, cpu));
            cgroups.memory(path)
                    .map(memory -> memory.peak().orElse(memory.usage()))
                    .ifPresent(peak -> peakBytes = Math.max(peakBytes, peak.value()));
        } catch (UncheckedIOException e) {
            // Enforcement reads the same cgroup, and reports what is wrong with it.
        }
    }

    /** Whether the kernel's count has risen, and it is time to say so. An adopted pod's first count is no news. */
    boolean isNewPidsHit(long hits, boolean adopted, Moment now) {
        boolean rose = hits > pidsHits.orElse(adopted ? hits : 0);
        pidsHits = OptionalLong.of(hits);
        if (!rose || pidsQuietUntil.filter(now::isBefore).isPresent()) {
            return false;
        }
        pidsQuietUntil = Optional.of(now.plus(PIDS_REPORT_INTERVAL));
        return true;
    }

    Optional<Consumption> consumption(CgroupPath pod, Duration activeFor, long oomKills) {
        // A pod and its container may have the same quota, and then either can be the one that throttles.
        long throttledPercent = latest.values().stream()
                .filter(cpu -> cpu.periods() > 0)
                .mapToLong(cpu -> 100 * cpu.throttledPeriods() / cpu.periods())
                .max()
                .orElse(0);
        // Even one instruction takes some time, so only a kernel that measures nothing reports none.
        return Optional.ofNullable(latest.get(pod))
                .filter(cpu -> !cpu.usage().isZero())
                .map(cpu -> new Consumption(
                        cpu.usage().toNanos() / 1000 / Math.max(1, activeFor.toMillis()),
                        throttledPercent,
                        peakBytes,
                        oomKills));
    }
}
