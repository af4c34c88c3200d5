package io.cglet.agent.policy.resources;

import static io.cglet.agent.model.api.ResourceRequirements.CPU;
import static io.cglet.agent.model.api.ResourceRequirements.MEMORY;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Plans one pod and its containers, after the kubelet's ResourceConfigForPod and generateLinuxContainerResources. */
final class PodCgroupPlanner {
    private static final long MIN_QUOTA_MICROS = 1000;

    private final NodeConfig config;
    private final NodeResources node;
    private final CgroupVersion version;
    private final PodSpec spec;
    private final QosClass qos;
    private final PodAnnotations annotations;
    /** Those in the pod's own {@code resources}. */
    private final Amounts statedLimits;

    private final boolean memoryQos;
    private final boolean critical;

    PodCgroupPlanner(NodeConfig config, NodeResources node, CgroupVersion version, Pod pod) {
        this.config = config;
        this.node = node;
        this.version = version;
        this.spec = pod.spec();
        this.critical = pod.isCritical();
        this.qos = QosClass.of(pod);
        this.annotations = PodAnnotations.of(pod);
        this.statedLimits = Amounts.of(spec.resources().limits());
        this.memoryQos = config.memory().qos() && version.protectsMemory();
    }

    PodPlan plan(DiskResolver disks) {
        IoLimits io = IoLimits.of(annotations.io(), config.defaultIo(), disks);
        Function<Container, OomScore> scores = OomScore.within(spec, qos, node.memoryBytes());
        List<ContainerPlan> containers = new ArrayList<>();
        for (List<Container> list : List.of(spec.containers(), spec.initContainers(), spec.ephemeralContainers())) {
            for (Container container : list) {
                containers.add(container(
                        container, scores.apply(container), version.limitsIoOfDescendants() ? IoLimits.NONE : io));
            }
        }
        Map<String, Quantity> requests = spec.totalRequests();
        Amounts limits = PodTotals.limits(spec);
        PlannedCgroup cgroup = (version.limitsIoOfDescendants() ? io : IoLimits.NONE)
                .appliedTo(pod(Amounts.of(requests), limits))
                .withHugePages(node.hardware().pools().keySet(), requests, "the pod's huge pages");
        Map<String, Long> requested = PodTotals.byName(requests);
        List<PodPlan.Refusal> refusals = annotations.adjustments().equals(AdjustmentAnnotations.NONE)
                ? io.refusals()
                : Stream.concat(
                                io.refusals().stream(),
                                new AdjustmentSupport(spec, qos, version).refusals(annotations.adjustments()).stream())
                        .toList();
        return new PodPlan(qos, requested, limits, withRoomForHugePages(cgroup), List.copyOf(containers), refusals);
    }

    private PlannedCgroup pod(Amounts requests, Amounts limits) {
        long weighed = qos == QosClass.BEST_EFFORT ? 0 : requests.cpuMillis();
        ResourceRequirements stated = spec.resources();
        String why = weighed == 0 ? "no cpu request" : source(CPU, stated.requests(), "request");
        PlannedCgroup cgroup = PlannedCgroup.UNTOUCHED.withWeight(weighed, WeightCurve.LINEAR, why);
        cgroup = limits.cpuMillis() == 0
                ? cgroup.because(Setting.CPU_QUOTA, "not every container has a cpu limit")
                : withQuota(withPeriod(cgroup), limits.cpuMillis(), source(CPU, stated.limits(), "limit"));
        cgroup = limits.memoryBytes() == 0
                ? cgroup.because(Setting.MEMORY_MAX, "not every container has a memory limit")
                : cgroup.withMemoryMax(limits.memoryBytes(), source(MEMORY, stated.limits(), "limit"));
        if (version == CgroupVersion.V1 && statedLimits.memoryBytes() > 0) {
            // v1 limits memory and swap as a sum, so containers that share the pod's limit could pass it by swapping.
            cgroup = withoutSwap(cgroup);
        }
        return withPids(withProtection(cgroup, requests.memoryBytes(), "the pod's request"));
    }

    private String source(String resource, Map<String, Quantity> stated, String side) {
        return (stated.containsKey(resource)
                        ? "the pod's " + resource + " " + side
                        : "the containers' " + resource + " " + side + "s")
                + (spec.overhead().containsKey(resource) ? " plus overhead" : "");
    }

    private ContainerPlan container(Container container, OomScore score, IoLimits io) {
        Amounts requests = Amounts.of(container.resources().requests());
        Amounts limits = Amounts.of(container.resources().limits());
        Map<String, Quantity> hugePages = new HashMap<>(spec.resources().limits());
        hugePages.putAll(container.resources().limits());
        PlannedCgroup cgroup = io.appliedTo(
                        withMemory(cpu(container, requests, limits), requests.memoryBytes(), limits.memoryBytes()))
                .withHugePages(node.hardware().pools().keySet(), hugePages, "its limits on huge pages");
        boolean killsContainer = annotations
                .oomKill()
                .map(kill -> kill == PodAnnotations.OomKill.CONTAINER)
                .orElse(version.killsGroupsOnOom() && !config.memory().singleProcessOomKill());
        if (version.killsGroupsOnOom()) {
            String setBy = annotations.oomKill().isPresent()
                    ? PodAnnotations.OOM_KILL + ": "
                    : killsContainer ? "" : "singleProcessOOMKill: ";
            cgroup = cgroup.with(
                    Setting.OOM_GROUP,
                    old -> old.withOomGroup(killsContainer),
                    setBy + "an OOM kill takes " + (killsContainer ? "the whole container" : "one process"));
        }
        cgroup = withRoomForHugePages(cgroup);
        return new ContainerPlan(
                container.name(), requests, limits, cgroup, score.adjustment(), score.reason(), killsContainer);
    }

    /**
     * To Kubernetes huge pages are a resource apart from memory. The cgroups above the pods need nothing added, since
     * their limits come from the node's whole memory, which includes the pools.
     */
    private PlannedCgroup withRoomForHugePages(PlannedCgroup cgroup) {
        return version == CgroupVersion.V2 && node.hardware().hugePagesCountAsMemory()
                ? cgroup.withHugePagesInMemoryLimits()
                : cgroup;
    }

    private PlannedCgroup cpu(Container container, Amounts requests, Amounts limits) {
        boolean inherits = limits.cpuMillis() == 0;
        long limit = inherits ? statedLimits.cpuMillis() : limits.cpuMillis();
        String limitSource = inherits ? "the pod's cpu limit" : "the cpu limit";
        WeightCurve curve = config.cpu().quadraticContainerWeight() ? WeightCurve.QUADRATIC : WeightCurve.LINEAR;
        // With no request at all, as opposed to one of zero, the limit stands in.
        PlannedCgroup cgroup = limit > 0 && !container.resources().requests().containsKey(CPU)
                ? PlannedCgroup.UNTOUCHED.withWeight(limit, curve, "no cpu request, so " + limitSource)
                : PlannedCgroup.UNTOUCHED.withWeight(
                        requests.cpuMillis(), curve, requests.cpuMillis() == 0 ? "no cpu request" : "the cpu request");
        if (config.cpu().cfsQuota()) {
            cgroup = withPeriod(cgroup);
        }
        return limit == 0 ? cgroup.because(Setting.CPU_QUOTA, "no cpu limit") : withQuota(cgroup, limit, limitSource);
    }

    private PlannedCgroup withPeriod(PlannedCgroup cgroup) {
        long micros = config.cpu().cfsQuotaPeriod().toNanos() / 1000;
        return cgroup.with(Setting.CPU_QUOTA, old -> old.withCpuPeriodMicros(micros), "cpuCFSQuotaPeriod");
    }

    /** The pod gets a burst as well as its containers, or its quota would take back theirs. */
    private PlannedCgroup withQuota(PlannedCgroup cgroup, long limitMillis, String source) {
        if (!config.cpu().cfsQuota()) {
            return cgroup.because(Setting.CPU_QUOTA, "cpuCFSQuota is false");
        }
        long exact = Amounts.scale(limitMillis, cgroup.settings().cpuPeriodMicros(), 1000);
        long quota = Math.max(MIN_QUOTA_MICROS, exact);
        PlannedCgroup limited = cgroup.with(
                Setting.CPU_QUOTA,
                old -> old.withCpuQuotaMicros(Limit.of(quota)),
                source + ": " + Amounts.cpu(limitMillis) + " of each "
                        + GoDuration.format(config.cpu().cfsQuotaPeriod())
                        + (quota > exact ? ", raised to the least quota" : ""));
        if (annotations.cpuBurstPercent().isEmpty()) {
            return limited;
        }
        int percent = annotations.cpuBurstPercent().getAsInt();
        String why = PodAnnotations.CPU_BURST + ": " + percent + "% of the quota";
        return limited.with(Setting.CPU_BURST, old -> old.withCpuBurstMicros(Amounts.scale(quota, percent, 100)), why);
    }

    private PlannedCgroup withMemory(PlannedCgroup cgroup, long request, long ownLimit) {
        long limit = ownLimit > 0 ? ownLimit : statedLimits.memoryBytes();
        PlannedCgroup limited = limit == 0
                ? cgroup.because(Setting.MEMORY_MAX, "no memory limit")
                : cgroup.withMemoryMax(limit, ownLimit > 0 ? "the memory limit" : "the pod's memory limit");
        PlannedCgroup planned = withProtection(withSwap(limited, request, ownLimit), request, "the request");
        return memoryQos ? withMemoryHigh(planned, request, ownLimit) : planned;
    }

    /** In floating point, as the kubelet has it. */
    private PlannedCgroup withSwap(PlannedCgroup cgroup, long request, long limit) {
        boolean maySwap = config.memory().limitedSwap()
                && version == CgroupVersion.V2
                && qos == QosClass.BURSTABLE
                && !critical
                && request > 0
                && request != limit;
        long swap = node.hardware().swap().value();
        long share = (long) ((double) request / (double) node.memoryBytes().orElse(Long.MAX_VALUE) * (double) swap);
        String why =
                "LimitedSwap: the request's share of the node's memory, of its " + Amounts.memory(swap) + " of swap";
        return maySwap && share > 0
                ? cgroup.with(Setting.SWAP_MAX, old -> old.withSwapMax(Limit.of(share)), why)
                : withoutSwap(cgroup);
    }

    /** In floating point and from the container's own limit, as the kubelet has it. */
    private PlannedCgroup withMemoryHigh(PlannedCgroup cgroup, long request, long limit) {
        long ceiling = limit > 0 ? limit : node.unreserved(config).memoryBytes().orElse(0);
        double factor = config.memory().throttlingFactor();
        long page = node.pageSize().value();
        long high = (long) Math.floor(request + ((double) ceiling - request) * factor) / page * page;
        if (request == limit || high <= request) {
            return cgroup;
        }
        String top = limit > 0 ? "the limit" : "the node's unreserved memory";
        String why = "MemoryQoS throttles " + factor + " of the way from the request to " + top;
        return cgroup.with(Setting.MEMORY_HIGH, old -> old.withMemoryHigh(Limit.of(high)), why);
    }

    private PlannedCgroup withoutSwap(PlannedCgroup cgroup) {
        boolean possible =
                version == CgroupVersion.V2 || !cgroup.settings().memoryMax().isUnlimited();
        String why = possible ? "no swap, so that a memory limit holds" : "v1 limits swap only together with memory";
        return cgroup.with(Setting.SWAP_MAX, old -> old.withSwapMax(Limit.of(0)), why);
    }

    private PlannedCgroup withPids(PlannedCgroup cgroup) {
        Limit ofNode = new Limit(config.podPidsLimit());
        Limit asked = new Limit(annotations.pids());
        String reason;
        if (asked.isUnlimited()) {
            reason = ofNode.isUnlimited()
                    ? "neither podPidsLimit nor " + PodAnnotations.PIDS + " is set"
                    : "podPidsLimit";
        } else {
            reason = asked.compareTo(ofNode) <= 0
                    ? PodAnnotations.PIDS
                    : "podPidsLimit, which caps the " + asked + " of " + PodAnnotations.PIDS;
        }
        return cgroup.with(Setting.PIDS_MAX, old -> old.withPidsMax(asked.min(ofNode)), reason);
    }

    /** A hold comes too late for the page cache that a hog takes in its first second. */
    private PlannedCgroup withProtection(PlannedCgroup cgroup, long requestBytes, String source) {
        PlannedCgroup configured = cgroup.withProtection(config.memory(), version, qos, requestBytes, source);
        boolean asks = annotations.adjustments().protect().contains(Pressure.Resource.MEMORY)
                && version.protectsMemory()
                && !config.onlyReportsAdjustments();
        return asks
                ? configured.withMemoryLow(requestBytes, AdjustmentAnnotations.PROTECT + " protects " + source)
                : configured;
    }
}
