package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.Collection;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Turns requests and limits into the kubelet's cgroup values. It does no I/O but through the disk resolver. */
public final class ResourcePlanner {
    private final NodeConfig config;
    private final NodeResources node;
    private final CgroupVersion version;
    private final DiskResolver disks;

    public ResourcePlanner(NodeConfig config, NodeResources node, CgroupVersion version, DiskResolver disks) {
        this.config = config;
        this.node = node;
        this.version = version;
        this.disks = disks;
    }

    public PodPlan planPod(Pod pod) {
        return new PodCgroupPlanner(config, node, version, pod).plan(disks);
    }

    /** The tiers for these pods, one entry for each replica. */
    public TierPlan planTiers(Collection<PodPlan> active) {
        return planTiers(demand(active, QosClass.BURSTABLE), demand(active, QosClass.GUARANTEED));
    }

    /** For active pods that request this much in each class. */
    public TierPlan planTiers(TierPlan.Demand ofBurstable, TierPlan.Demand ofGuaranteed) {
        Amounts burstable = ofBurstable.requests();
        Amounts guaranteed = ofGuaranteed.requests();
        String protects = AdjustmentAnnotations.PROTECT + " protects the requests of some pods";
        long both = burstable.plus(guaranteed).memoryBytes();
        String weighed =
                burstable.cpuMillis() == 0 ? "no Burstable pod requests cpu" : "the cpu requests of Burstable pods";
        return new TierPlan(
                root().withProtection(
                                config.memory(),
                                version,
                                QosClass.GUARANTEED,
                                both,
                                "the requests of Guaranteed and Burstable pods")
                        .withMemoryLow(ofBurstable.plus(ofGuaranteed).memoryLowBytes(), protects),
                leaving(guaranteed.memoryBytes())
                        .withWeight(burstable.cpuMillis(), WeightCurve.LINEAR, weighed)
                        .withProtection(
                                config.memory(),
                                version,
                                QosClass.BURSTABLE,
                                burstable.memoryBytes(),
                                "the requests of Burstable pods")
                        .withMemoryLow(ofBurstable.memoryLowBytes(), protects),
                leaving(both).withWeight(0, WeightCurve.LINEAR, "BestEffort"));
    }

    private static TierPlan.Demand demand(Collection<PodPlan> pods, QosClass qos) {
        return pods.stream()
                .filter(pod -> pod.qosClass() == qos)
                .map(TierPlan.Demand::of)
                .reduce(TierPlan.Demand.NONE, TierPlan.Demand::plus);
    }

    /** A tier that {@code qosReserved} keeps from what the classes above it request. */
    private PlannedCgroup leaving(long requestedBytes) {
        OptionalInt percent = config.reservations().qosMemoryPercent();
        OptionalLong usable = node.unreserved(config).memoryBytes();
        if (percent.isEmpty() || usable.isEmpty()) {
            return PlannedCgroup.UNTOUCHED;
        }
        return PlannedCgroup.UNTOUCHED.withMemoryMax(
                Math.max(0, usable.getAsLong() - Amounts.scale(requestedBytes, percent.getAsInt(), 100)),
                "qosReserved keeps back " + percent.getAsInt() + "% of the requests of higher classes");
    }

    private PlannedCgroup root() {
        boolean enforced = config.reservations().enforced();
        NodeResources usable = enforced ? node.unreserved(config) : node;
        String source = usable.equals(node) ? "the node's capacity" : "capacity less kubeReserved and systemReserved";
        PlannedCgroup root = PlannedCgroup.UNTOUCHED;
        if (usable.cpuMillis().isPresent()) {
            root = root.withWeight(usable.cpuMillis().getAsLong(), WeightCurve.LINEAR, source);
        }
        if (usable.memoryBytes().isPresent()) {
            root = root.withMemoryMax(usable.memoryBytes().getAsLong(), source);
        }
        if (usable.pids().isPresent()) {
            root = root.with(Setting.PIDS_MAX, old -> old.withPidsMax(new Limit(usable.pids())), source);
        }
        return root;
    }
}
