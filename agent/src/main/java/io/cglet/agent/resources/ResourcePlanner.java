package io.cglet.agent.resources;

import io.cglet.agent.api.Pod;
import io.cglet.agent.config.NodeConfig;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.Collection;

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
        return new PodCgroups(config, node, version, pod).plan(disks);
    }

    /** The tiers for these pods, one entry for each replica. */
    public TierPlan planTiers(Collection<PodPlan> active) {
        Amounts burstable = Amounts.NONE;
        Amounts protectedPods = Amounts.NONE;
        for (PodPlan pod : active) {
            if (pod.qosClass() == QosClass.BURSTABLE) {
                burstable = burstable.plus(pod.requests());
            }
            if (pod.qosClass() != QosClass.BEST_EFFORT) {
                protectedPods = protectedPods.plus(pod.requests());
            }
        }
        boolean memoryQos = config.memory().qos() && version.protectsMemory();
        return new TierPlan(
                root().withMemoryMin(
                                memoryQos ? protectedPods.memoryBytes() : 0,
                                "the requests of Guaranteed and Burstable pods"),
                PlannedCgroup.UNTOUCHED
                        .withWeight(
                                burstable.cpuMillis(),
                                WeightCurve.LINEAR,
                                burstable.cpuMillis() == 0
                                        ? "no Burstable pod requests cpu"
                                        : "the cpu requests of Burstable pods")
                        .withMemoryMin(memoryQos ? burstable.memoryBytes() : 0, "the requests of Burstable pods"),
                PlannedCgroup.UNTOUCHED.withWeight(0, WeightCurve.LINEAR, "BestEffort"));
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
