package io.cglet.agent.resources;

import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.manifest.Workload;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a node would hold if it took these workloads, in their order, for as long as they fit. */
public record NodePlan(CgroupVersion version, NodeResources capacity, TierPlan tiers, List<Entry> entries) {
    /**
     * One workload.
     *
     * @param admittedReplicas how many of its pods would run; only those count toward the tiers
     * @param obstacle why the others would not
     */
    public record Entry(Workload workload, PodPlan plan, int admittedReplicas, Optional<Obstacle> obstacle) {}

    /** A reason as a pod's status would give it, and its details. */
    public record Obstacle(String reason, String message) {}

    /** Values follow from {@code capacity}; pods must fit into {@code checked}, which may leave resources unknown. */
    public static NodePlan of(
            List<Workload> workloads,
            NodeConfig config,
            NodeResources capacity,
            NodeResources checked,
            CgroupVersion version,
            DiskResolver disks) {
        ResourcePlanner planner = new ResourcePlanner(config, capacity, version, disks);
        Admission admission = new Admission(config, checked);
        List<Entry> entries = new ArrayList<>();
        List<PodPlan> active = new ArrayList<>();
        for (Workload workload : workloads) {
            PodPlan plan = planner.planPod(workload.template());
            Optional<Obstacle> obstacle = plan.refusals().stream()
                    .findFirst()
                    .map(refusal -> new Obstacle("CannotEnforce", refusal.toString()));
            int admitted = 0;
            while (obstacle.isEmpty() && admitted < workload.replicas()) {
                obstacle =
                        admission.admit(plan).map(rejection -> new Obstacle(rejection.reason(), rejection.message()));
                if (obstacle.isEmpty()) {
                    active.add(plan);
                    admitted++;
                }
            }
            entries.add(new Entry(workload, plan, admitted, obstacle));
        }
        return new NodePlan(version, capacity, planner.planTiers(active), List.copyOf(entries));
    }

    /** What the control files of one of this plan's cgroups would read back. */
    public List<ControlValue> files(PlannedCgroup cgroup) {
        return version.render(cgroup.settings(), capacity.pageSize());
    }
}
