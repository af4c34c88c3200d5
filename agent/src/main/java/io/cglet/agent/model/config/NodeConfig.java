package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.subtree.Reservation;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * The node's configuration, after the kubelet's defaults.
 *
 * @param podPidsLimit empty for no limit
 * @param runtime the runtime for every pod, if the configuration names one
 * @param readOnlyPort where pods and metrics are served, if anywhere
 * @param staticPods whether the Pods of manifest files are named and spared as a kubelet's static pods are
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
        ShutdownConfig shutdown,
        Optional<RuntimeKind> runtime,
        Optional<InetSocketAddress> readOnlyPort,
        Observing observing,
        Eviction eviction,
        AdmissionRules admission,
        CpuManagerConfig cpuManager,
        MemoryManagerConfig memoryManager,
        List<PodAnnotations.IoRule> defaultIo,
        ImageConfig images,
        ClusterConfig cluster,
        NodeNetwork network,
        Cidr serviceCidr,
        boolean onlyReportsAdjustments,
        boolean staticPods,
        boolean failsOnCgroupV1) {

    public static final NodeConfig DEFAULTS = new NodeConfig(
            new Reservations(Reserved.NONE, Reserved.NONE, true, List.of(), OptionalInt.empty()),
            110,
            OptionalLong.empty(),
            new Cpu(true, Duration.ofMillis(100), false),
            new Memory(false, 0.9, false, false, false, MemoryReservation.NONE),
            new BackOffTiming(Duration.ofSeconds(10), Duration.ofMinutes(5), Duration.ofMinutes(10)),
            new ContainerLogs(10L << 20, 5),
            Optional.empty(),
            ShutdownConfig.NONE,
            Optional.empty(),
            Optional.empty(),
            Observing.DEFAULTS,
            Eviction.DEFAULTS,
            AdmissionRules.NONE,
            CpuManagerConfig.NONE,
            MemoryManagerConfig.NONE,
            List.of(),
            ImageConfig.DEFAULTS,
            ClusterConfig.DEFAULTS,
            NodeNetwork.DEFAULTS,
            // Outside the 10.96.0.0/12 of a usual cluster, which a kubelet on the same machine may serve.
            Cidr.parse("10.86.0.0/16"),
            false,
            false,
            false);

    /** Whether anything is placed by the machine's CPUs and NUMA nodes. */
    public boolean needsTopology() {
        return cpuManager.pins() || memoryManager.pins() || cpuManager.alignment() != CpuManagerConfig.Alignment.NONE;
    }

    /** With other values of the fields that are read only when the agent starts. */
    public NodeConfig withStartUpFields(
            Optional<Path> manifests,
            Optional<RuntimeKind> kind,
            ImageConfig forImages,
            List<String> addresses,
            boolean asStatic) {
        return with(manifests, kind, readOnlyPort, forImages, cluster, network.withAddresses(addresses), asStatic);
    }

    public NodeConfig withPorts(
            Optional<InetSocketAddress> readOnly, Optional<InetSocketAddress> healthz, ClusterConfig asNode) {
        return with(staticPodPath, runtime, readOnly, images, asNode, network.withHealthzPort(healthz), staticPods);
    }

    private NodeConfig with(
            Optional<Path> manifests,
            Optional<RuntimeKind> kind,
            Optional<InetSocketAddress> readOnly,
            ImageConfig forImages,
            ClusterConfig asNode,
            NodeNetwork onNetwork,
            boolean asStatic) {
        return new NodeConfig(
                reservations,
                maxPods,
                podPidsLimit,
                cpu,
                memory,
                backOff,
                containerLogs,
                manifests,
                shutdown,
                kind,
                readOnly,
                observing,
                eviction,
                admission,
                cpuManager,
                memoryManager,
                defaultIo,
                forImages,
                asNode,
                onNetwork,
                serviceCidr,
                onlyReportsAdjustments,
                asStatic,
                failsOnCgroupV1);
    }

    /**
     * What pods may not use.
     *
     * @param enforced whether {@code enforceNodeAllocatable} lists {@code pods}
     * @param outside its other entries
     * @param qosMemoryPercent how much of a class's memory requests the classes below it may not use
     */
    public record Reservations(
            Reserved kube, Reserved system, boolean enforced, List<Enforced> outside, OptionalInt qosMemoryPercent) {
        public List<Reservation> ofOutside() {
            return outside.stream().map(Enforced::reservation).toList();
        }
    }

    /** An entry of {@code enforceNodeAllocatable}, such as {@code system-reserved}, and what it holds that cgroup to. */
    public record Enforced(String level, Reservation reservation) {}

    /** {@code kubeReserved} or {@code systemReserved}. */
    public record Reserved(long cpuMillis, long memoryBytes, long pids, long storageBytes) {
        public static final Reserved NONE = new Reserved(0, 0, 0, 0);
    }

    /** {@code cpuCFSQuota}, {@code cpuCFSQuotaPeriod}, and whether {@code cglet.cpuWeight} is {@code quadratic}. */
    public record Cpu(boolean cfsQuota, Duration cfsQuotaPeriod, boolean quadraticContainerWeight) {}

    /**
     * How memory is shared.
     *
     * @param qos the gate MemoryQoS
     * @param low whether requests are protected from reclaim for as long as anything else can be reclaimed
     */
    public record Memory(
            boolean qos,
            double throttlingFactor,
            boolean singleProcessOomKill,
            boolean low,
            boolean limitedSwap,
            MemoryReservation reservation) {}

    /** How memory requests are protected from reclaim: {@code memoryReservationPolicy}. */
    public enum MemoryReservation {
        NONE,
        /** Firmly, for every pod. MemoryQoS did so before there was a policy, and does here if none is set. */
        HARD,
        /** Firmly for Guaranteed pods, and for Burstable ones while anything else can be reclaimed. */
        TIERED
    }

    /** {@code containerLogMaxSize} and {@code containerLogMaxFiles}. */
    public record ContainerLogs(long maxBytes, int maxFiles) {}
}
