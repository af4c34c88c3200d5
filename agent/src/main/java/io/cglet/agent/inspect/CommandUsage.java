package io.cglet.agent.inspect;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.IoStats;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.PidsStats;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/**
 * What one command used of its cgroup, and which of its limits it hit. Pure.
 *
 * @param counters those of the cgroup and of all below it
 * @param diskNames of the disks that have a limit
 * @param leftRunning how many processes outlive the command
 */
public record CommandUsage(
        CgroupSettings limits,
        Duration elapsed,
        CgroupStats stats,
        Counters counters,
        Map<BlockDevice, String> diskNames,
        int leftRunning) {
    /** The kernel charges memory in batches and huge pages, so a cgroup can be at its limit a little below it. */
    private static final double NEAR_MEMORY_LIMIT = 0.9;
    /** The kernel does not count the IO that it delays. An average this near the limit shows that it did. */
    private static final double NEAR_IO_LIMIT = 0.7;

    /** For people: what was used, then a line for each limit that was hit. */
    public List<String> lines() {
        List<String> hits = new ArrayList<>();
        cpuHit().ifPresent(hits::add);
        memoryHit().ifPresent(hits::add);
        pidsHit().ifPresent(hits::add);
        new TreeMap<>(limits.ioLimits()).forEach((disk, limit) -> hits.addAll(ioHits(disk, limit)));
        List<String> lines = new ArrayList<>(List.of(used()));
        if (hits.isEmpty()) {
            hits.add(
                    limits.ioLimits().isEmpty()
                            ? "no limit was hit"
                            : "no limit was hit, though short bursts of IO may have been slowed");
        }
        lines.addAll(hits);
        if (leftRunning > 0) {
            lines.add("left " + Units.count(leftRunning, "process") + " running under the same limits");
        }
        return lines;
    }

    private String used() {
        StringJoiner used = new StringJoiner(", ", "used in " + seconds(elapsed) + ": ", "");
        stats.cpu()
                .ifPresent(cpu -> used.add("cpu " + seconds(cpu.usage()) + " ("
                        + Units.millicores(Math.round(perSecond(cpu.usage().toMillis()))) + " on average)"));
        stats.memory()
                .flatMap(MemoryStats::peak)
                .ifPresent(peak -> used.add("peak memory " + Units.bytes(peak.value())));
        stats.pids().ifPresent(pids -> pids.peak().ifPresent(peak -> used.add("peak tasks " + peak)));
        IoStats io = stats.totalIo();
        if (io.readBytes() + io.writtenBytes() > 0) {
            used.add("read " + Units.bytes(io.readBytes())).add("written " + Units.bytes(io.writtenBytes()));
        }
        return used.toString();
    }

    private Optional<String> cpuHit() {
        return stats.cpu()
                .filter(cpu ->
                        cpu.throttledPeriods() > 0 && !limits.cpuQuotaMicros().isUnlimited())
                .map(cpu -> "hit the cpu limit of "
                        + Units.millicores(limits.cpuQuotaMicros().orElse(0) * 1000 / limits.cpuPeriodMicros())
                        + ": throttled in " + cpu.throttledPeriods() + " of " + Units.count(cpu.periods(), "period"));
    }

    private Optional<String> memoryHit() {
        long limitBytes = limits.memoryMax().orElse(0);
        // On v2 the events include those of a nested cgroup at its own limit, which the peak tells apart.
        boolean reached = limitBytes > 0
                && stats.memory()
                        .filter(memory -> memory.events().max() > 0 || counters.oomKills() > 0)
                        .filter(memory -> memory.peak()
                                .map(peak -> peak.value() >= NEAR_MEMORY_LIMIT * limitBytes)
                                .orElse(memory.events().max() > 0))
                        .isPresent();
        // v2 counts the first victim of a group kill twice, so the number would mislead.
        String killed = limits.oomGroup()
                ? "the kernel killed the command (OOMKilled)"
                : "the kernel killed " + Units.count(counters.oomKills(), "process") + " (OOMKilled)";
        if (reached) {
            return Optional.of("hit the memory limit of " + Units.bytes(limitBytes) + ": "
                    + (counters.oomKills() > 0 ? killed : "the kernel reclaimed memory, and killed nothing"));
        }
        return Optional.of("a process was OOMKilled because the machine or another cgroup ran out of memory")
                .filter(any -> counters.oomKills() > 0);
    }

    private Optional<String> pidsHit() {
        if (counters.pidsLimitHits() == 0) {
            return Optional.empty();
        }
        String refused = Units.count(counters.pidsLimitHits(), "fork") + " refused";
        // A kernel that keeps no peak cannot say whose limit it was, and this one is the likeliest.
        long peak =
                stats.pids().map(PidsStats::peak).orElse(OptionalLong.empty()).orElse(Long.MAX_VALUE);
        boolean reached =
                !limits.pidsMax().isUnlimited() && peak >= limits.pidsMax().orElse(0);
        return Optional.of(
                reached
                        ? "hit the pids limit of " + limits.pidsMax() + ": " + refused
                        : "hit the pids limit of another cgroup: " + refused);
    }

    private List<String> ioHits(BlockDevice disk, IoLimit limit) {
        record Rate(String key, Limit limit, long total, LongFunction<String> format) {}
        IoStats io = stats.io().getOrDefault(disk, IoStats.NONE);
        return Stream.of(
                        new Rate("rbps", limit.rbps(), io.readBytes(), Units::bytes),
                        new Rate("wbps", limit.wbps(), io.writtenBytes(), Units::bytes),
                        new Rate("riops", limit.riops(), io.reads(), Long::toString),
                        new Rate("wiops", limit.wiops(), io.writes(), Long::toString))
                .filter(rate ->
                        perSecond(rate.total()) >= NEAR_IO_LIMIT * rate.limit().orElse(Long.MAX_VALUE))
                .map(rate -> "hit the IO limit " + rate.key() + "="
                        + rate.format().apply(rate.limit().orElse(0)) + " of " + diskNames.get(disk) + ": "
                        + rate.format().apply(Math.round(perSecond(rate.total()))) + " a second on average")
                .toList();
    }

    private double perSecond(long total) {
        return total * 1e9 / Math.max(1, elapsed.toNanos());
    }

    private static String seconds(Duration time) {
        return BigDecimal.valueOf(time.toMillis(), 3).setScale(2, RoundingMode.HALF_UP) + "s";
    }
}
