package io.cglet.agent.policy.adjust;

import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.List;

/** Which pods take a resource from a protected one, and what holding one back means for each resource. */
public final class Hogs {
    private static final long MI = 1 << 20;
    private static final long BUSY_CPU_MILLIS = 100;
    private static final long BUSY_IOPS = 20;
    private static final long BUSY_BYTES_PER_SECOND = MI;
    private static final long BUSY_GROWTH_PER_SECOND = 4 * MI;

    // What a pod keeps however far it is held back, so that it still makes progress.
    private static final long LEAST_CPU_MILLIS = 10;
    private static final long LEAST_IOPS = 4;
    private static final long LEAST_BYTES_PER_SECOND = MI / 4;
    private static final long LEAST_CACHE_BYTES = 32 * MI;

    private Hogs() {}

    /** How much a workload matters. */
    public record Rank(long priority, QosClass qos, boolean critical) {
        /** A higher priority counts before a higher class, and a critical pod is never held back. */
        public boolean yieldsTo(Rank other) {
            return !critical
                    && (priority < other.priority || (priority == other.priority && qos.compareTo(other.qos) > 0));
        }
    }

    public static boolean isHog(Pressure.Resource resource, Activity pod, Activity stalled) {
        return switch (resource) {
            case CPU -> pod.cpuMillis() >= BUSY_CPU_MILLIS;
            case IO -> !contendedDisks(pod, stalled).isEmpty();
            case MEMORY ->
                pod.perSecond(pod.grownBytes()) >= BUSY_GROWTH_PER_SECOND
                        || (pod.cacheBytes() > 2 * LEAST_CACHE_BYTES
                                && (pod.cpuMillis() >= BUSY_CPU_MILLIS
                                        || pod.io().values().stream()
                                                .anyMatch(it -> pod.perSecond(it.bytes()) >= BUSY_BYTES_PER_SECOND)));
        };
    }

    /** A pod that got no IO done at all may be waiting for any disk. */
    private static List<BlockDevice> contendedDisks(Activity pod, Activity stalled) {
        return pod.io().keySet().stream()
                .filter(disk -> stalled.operations() == 0 || stalled.io(disk).operations() > 0)
                .filter(disk -> pod.perSecond(pod.io(disk).operations()) >= BUSY_IOPS
                        || pod.perSecond(pod.io(disk).bytes()) >= BUSY_BYTES_PER_SECOND)
                .sorted()
                .toList();
    }

    /**
     * A hog as it was before it was held back.
     *
     * @param heldBytes the memory other than cache that it is allowed
     */
    public record Hog(Activity free, List<BlockDevice> disks, long heldBytes) {
        public static Hog of(Activity pod, Activity stalled) {
            return new Hog(pod, contendedDisks(pod, stalled), pod.heldBytes());
        }

        /** Its heap may grow, in steps. */
        public Hog following(Activity pod) {
            return pod.heldBytes() > heldBytes + cacheBytes() / 2 ? new Hog(free, disks, pod.heldBytes()) : this;
        }

        private long cacheBytes() {
            return Math.max(LEAST_CACHE_BYTES, free.cacheBytes() / 8);
        }

        /** Its rate is halved this many times. */
        public Adjustment.Held held(Pressure.Resource resource, int halvings, String forPod) {
            return switch (resource) {
                case CPU -> new Adjustment.HeldCpu(forPod, Math.max(LEAST_CPU_MILLIS, free.cpuMillis() >> halvings));
                case MEMORY -> new Adjustment.HeldMemory(forPod, heldBytes + cacheBytes());
                case IO ->
                    new Adjustment.HeldIo(
                            forPod,
                            disks.stream()
                                    .map(disk -> new Adjustment.DiskRate(
                                            disk,
                                            Math.max(
                                                    LEAST_BYTES_PER_SECOND,
                                                    free.perSecond(free.io(disk).bytes()) >> halvings),
                                            Math.max(
                                                    LEAST_IOPS,
                                                    free.perSecond(free.io(disk).operations()) >> halvings)))
                                    .toList());
            };
        }
    }

    /** Whether a pod that is held back would take more. */
    public static boolean presses(Activity pod, Adjustment.Held hold) {
        if (hold instanceof Adjustment.HeldCpu cpu) {
            return !pod.throttled().isZero() || pod.cpuMillis() >= cpu.millis() / 4;
        }
        if (hold instanceof Adjustment.HeldIo io) {
            return io.disks().stream()
                    .anyMatch(it -> pod.perSecond(pod.io(it.disk()).operations()) >= it.iops() / 4
                            || pod.perSecond(pod.io(it.disk()).bytes()) >= it.bytesPerSecond() / 4);
        }
        return pod.memoryLimitHits() > 0;
    }
}
