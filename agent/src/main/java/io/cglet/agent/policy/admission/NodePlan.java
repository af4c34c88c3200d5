package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.manifest.Workload;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.agent.policy.resources.TierPlan;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a node would hold if it took these workloads for as long as they fit, by priority and then in their order. */
public record NodePlan(CgroupVersion version, NodeResources capacity, TierPlan tiers, List<Entry> entries) {
    /**
     * One workload.
     *
     * @param pod its template, with the defaults of its namespace and class
     * @param plan for its first pod
     * @param admitted the exclusive CPUs of each pod that would run, by container; only those count toward the tiers
     * @param statusReason why the others would not
     */
    public record Entry(
            Workload workload,
            Pod pod,
            PodPlan plan,
            List<Map<String, Cpuset>> admitted,
            Optional<StatusReason> statusReason) {
        public int admittedReplicas() {
            return admitted.size();
        }

        /** Those that a container would have in each pod; empty if it shares. */
        public List<IdSet> exclusiveCpus(String container) {
            return admitted.stream()
                    .flatMap(pins -> Stream.ofNullable(pins.get(container)))
                    .map(Cpuset::cpus)
                    .toList();
        }

        private Entry sharing(IdSet cpus) {
            return new Entry(
                    workload,
                    pod,
                    plan.onCpus(admitted.isEmpty() ? Map.of() : admitted.get(0), cpus),
                    admitted,
                    statusReason);
        }
    }

    /** Values follow from {@code capacity}; pods must fit into {@code checked}, which may leave resources unknown. */
    public static NodePlan of(
            List<Workload> workloads,
            AdmitHandlers admitHandlers,
            NodeResources capacity,
            NodeResources checked,
            CgroupVersion version,
            DiskResolver disks) {
        ResourcePlanner planner = new ResourcePlanner(admitHandlers.config(), capacity, version, disks);
        NodeInfo node = new NodeInfo(admitHandlers.config(), checked);
        Quotas quotas = new Quotas(admitHandlers.policies());
        List<Pod> pods = workloads.stream()
                .map(workload -> admitHandlers.policies().defaulted(workload.template()))
                .toList();
        Map<Integer, Entry> entries = new TreeMap<>();
        IntStream.range(0, pods.size())
                .boxed()
                .sorted(Comparator.comparingLong(i -> -(long) pods.get(i).spec().priority()))
                .forEachOrdered(i -> {
                    Workload workload = workloads.get(i);
                    PodInfo podInfo =
                            new PodInfo(pods.get(i), planner.planPod(pods.get(i)), workload.owner(), Map.of());
                    entries.put(i, admit(workload, podInfo, admitHandlers, node, quotas));
                });
        List<PodPlan> active = entries.values().stream()
                .flatMap(entry -> Collections.nCopies(entry.admittedReplicas(), entry.plan()).stream())
                .toList();
        IdSet shared = node.sharedCpus();
        return new NodePlan(
                version,
                capacity,
                planner.planTiers(active),
                entries.values().stream().map(entry -> entry.sharing(shared)).toList());
    }

    private static Entry admit(
            Workload workload, PodInfo podInfo, AdmitHandlers admitHandlers, NodeInfo node, Quotas quotas) {
        Optional<StatusReason> statusReason = podInfo.plan().refusals().stream()
                .findFirst()
                .map(refusal -> new StatusReason("CannotEnforce", refusal.toString()))
                .or(() -> admitHandlers.statusReason(podInfo));
        List<Map<String, Cpuset>> admitted = new ArrayList<>();
        while (statusReason.isEmpty() && admitted.size() < workload.replicas()) {
            Verdict verdict = quotas.refusal(podInfo, Optional.empty())
                    .map(Verdict.class::cast)
                    .orElseGet(() -> node.judge(podInfo));
            if (verdict instanceof Verdict.Fits fits) {
                node.count(fits.podInfo());
                quotas.count(podInfo);
                admitted.add(fits.podInfo().pins());
            }
            statusReason = verdict.refusal().map(Verdict.Refused::statusReason);
        }
        return new Entry(workload, podInfo.pod(), podInfo.plan(), List.copyOf(admitted), statusReason);
    }

    /** What the control files of one of this plan's cgroups would read back. */
    public List<ControlValue> files(PlannedCgroup cgroup) {
        return version.render(cgroup.settings(), capacity.pageSize());
    }
}
