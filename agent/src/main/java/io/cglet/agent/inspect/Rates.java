package io.cglet.agent.inspect;

import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.IoStats;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * What a cgroup did between two samples.
 *
 * @param throttled the share of its active quota periods in which it ran out; empty if it had none
 */
public record Rates(long cpuMillis, OptionalDouble throttled, long readBytesPerSecond, long writtenBytesPerSecond) {

    /** Empty if the cgroup's CPU time is not counted, or has fallen because the cgroup was made anew. */
    static Optional<Rates> between(
            Optional<CpuStats> cpuBefore, Optional<CpuStats> cpu, IoStats ioBefore, IoStats io, Duration elapsed) {
        if (cpuBefore.isEmpty()
                || cpu.isEmpty()
                || elapsed.toNanos() <= 0
                || cpu.get().usage().compareTo(cpuBefore.get().usage()) < 0) {
            return Optional.empty();
        }
        long periods = cpu.get().periods() - cpuBefore.get().periods();
        long throttled = cpu.get().throttledPeriods() - cpuBefore.get().throttledPeriods();
        return Optional.of(new Rates(
                Math.round(1000 * share(cpu.get().usage().minus(cpuBefore.get().usage()), elapsed)),
                periods > 0 ? OptionalDouble.of(Math.min(1, (double) throttled / periods)) : OptionalDouble.empty(),
                perSecond(io.readBytes() - ioBefore.readBytes(), elapsed),
                perSecond(io.writtenBytes() - ioBefore.writtenBytes(), elapsed)));
    }

    static double share(Duration part, Duration whole) {
        return Math.max(0, (double) part.toNanos() / (double) Math.max(1, whole.toNanos()));
    }

    static long perSecond(long amount, Duration elapsed) {
        return Math.round((double) Math.max(0, amount) * 1e9 / (double) Math.max(1, elapsed.toNanos()));
    }
}
