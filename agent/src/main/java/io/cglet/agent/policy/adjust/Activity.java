package io.cglet.agent.policy.adjust;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * What a cgroup has done in a span of time or, with no span, since it was made. The memory is as at the end.
 *
 * @param throttled by its own CPU limits
 * @param heldBytes the memory that is not page cache
 * @param memoryLimitHits of its own {@code memory.high} and {@code memory.max}
 */
public record Activity(
        Duration span,
        Map<Pressure.Resource, Duration> stalls,
        Duration cpu,
        Duration throttled,
        Map<BlockDevice, Io> io,
        long heldBytes,
        long cacheBytes,
        long grownBytes,
        long memoryLimitHits) {

    /** Read and written. */
    public record Io(long bytes, long operations) {
        static final Io NONE = new Io(0, 0);
    }

    /** What it did after that earlier reading, or what it did that a part of it did not. */
    public Activity minus(Activity other, Duration elapsed) {
        Map<Pressure.Resource, Duration> stalled = new HashMap<>(stalls);
        stalled.replaceAll((resource, total) -> less(total, other.stall(resource)));
        Map<BlockDevice, Io> done = new HashMap<>(io);
        done.replaceAll((disk, total) -> new Io(
                Math.max(0, total.bytes - other.io(disk).bytes),
                Math.max(0, total.operations - other.io(disk).operations)));
        return new Activity(
                elapsed,
                stalled,
                less(cpu, other.cpu),
                less(throttled, other.throttled),
                done,
                heldBytes,
                cacheBytes,
                span.isZero() ? heldBytes - other.heldBytes : grownBytes - other.grownBytes,
                Math.max(0, memoryLimitHits - other.memoryLimitHits));
    }

    private static Duration less(Duration all, Duration part) {
        return part.compareTo(all) > 0 ? Duration.ZERO : all.minus(part);
    }

    Duration stall(Pressure.Resource resource) {
        return stalls.getOrDefault(resource, Duration.ZERO);
    }

    Io io(BlockDevice disk) {
        return io.getOrDefault(disk, Io.NONE);
    }

    /** What it did not bring on itself: the kernel also counts as a stall the time that its own limits cost it. */
    Duration stallByOthers(Pressure.Resource resource) {
        return switch (resource) {
            case CPU -> less(stall(resource), throttled);
            case MEMORY -> memoryLimitHits > 0 ? Duration.ZERO : stall(resource);
            case IO -> stall(resource);
        };
    }

    long operations() {
        return io.values().stream().mapToLong(Io::operations).sum();
    }

    double share(Duration time) {
        return (double) time.toNanos() / (double) Math.max(1, span.toNanos());
    }

    long perSecond(long amount) {
        return Math.round((double) amount * 1000 / (double) Math.max(1, span.toMillis()));
    }

    long cpuMillis() {
        return Math.round(1000 * share(cpu));
    }

    /** Whether it came near one of these, which the kernel does not count. Reads and writes are not told apart. */
    public boolean isAtIoLimit(Map<BlockDevice, IoLimit> limits) {
        return limits.entrySet().stream()
                .anyMatch(it -> isNear(
                                io(it.getKey()).bytes(),
                                it.getValue().rbps().min(it.getValue().wbps()))
                        || isNear(
                                io(it.getKey()).operations(),
                                it.getValue().riops().min(it.getValue().wiops())));
    }

    private boolean isNear(long amount, Limit perSecond) {
        return perSecond(amount) >= 0.7 * (double) perSecond.orElse(Long.MAX_VALUE);
    }
}
