package io.cglet.agent.config;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The node's configuration, after the kubelet's defaults.
 *
 * @param podPidsLimit empty for no limit
 * @param runtime the runtime for every pod, if the configuration names one
 * @param readOnlyPort where pods and metrics are served, if anywhere
 */
public record NodeConfig(
        Reservations reservations,
        int maxPods,
        OptionalLong podPidsLimit,
        Cpu cpu,
        Memory memory,
        BackOffTiming backOff,
        ContainerLogs containerLogs,
        Optional<Path> staticPodPath,
        Shutdown shutdown,
        Optional<RuntimeKind> runtime,
        Optional<InetSocketAddress> readOnlyPort,
        Observing observing) {

    public static final NodeConfig DEFAULTS = new NodeConfig(
            new Reservations(Reserved.NONE, Reserved.NONE, new Threshold.Amount(100L << 20), true),
            110,
            OptionalLong.empty(),
            new Cpu(true, Duration.ofMillis(100), false),
            new Memory(false, 0.9, false),
            new BackOffTiming(Duration.ofSeconds(10), Duration.ofMinutes(5), Duration.ofMinutes(10)),
            new ContainerLogs(10L << 20, 5),
            Optional.empty(),
            new Shutdown(Duration.ZERO, Duration.ZERO),
            Optional.empty(),
            Optional.empty(),
            Observing.DEFAULTS);

    /**
     * What pods may not use.
     *
     * @param hardEvictionMemory {@code evictionHard}'s {@code memory.available}
     * @param enforced whether {@code enforceNodeAllocatable} lists {@code pods}
     */
    public record Reservations(Reserved kube, Reserved system, Threshold hardEvictionMemory, boolean enforced) {}

    /** {@code kubeReserved} or {@code systemReserved}. */
    public record Reserved(long cpuMillis, long memoryBytes, long pids) {
        public static final Reserved NONE = new Reserved(0, 0, 0);
    }

    /** An eviction threshold. */
    public sealed interface Threshold {
        long of(long capacity);

        /** A fixed amount. */
        record Amount(long amount) implements Threshold {
            @Override
            public long of(long capacity) {
                return amount;
            }
        }

        /** A fraction of capacity. It is a float because the kubelet's is, which shows in the result. */
        record Share(float fraction) implements Threshold {
            @Override
            public long of(long capacity) {
                return (long) ((double) capacity * fraction);
            }
        }
    }

    /** {@code cpuCFSQuota}, {@code cpuCFSQuotaPeriod}, and whether {@code cglet.cpuWeight} is {@code quadratic}. */
    public record Cpu(boolean cfsQuota, Duration cfsQuotaPeriod, boolean quadraticContainerWeight) {}

    /** The gate MemoryQoS, {@code memoryThrottlingFactor} and whether an OOM kill takes one process only. */
    public record Memory(boolean qos, double throttlingFactor, boolean singleProcessOomKill) {}

    /** {@code containerLogMaxSize} and {@code containerLogMaxFiles}. */
    public record ContainerLogs(long maxBytes, int maxFiles) {}

    /** {@code shutdownGracePeriod}, and the last part of it that is kept for critical pods. Zero means not set. */
    public record Shutdown(Duration gracePeriod, Duration criticalPodsGracePeriod) {}
}
