package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.DeviceInventory;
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
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a node would hold if it took these workloads for as long as they fit, by priority and then in their order. */
public record NodePlan(CgroupVersion version, NodeResources capacity, TierPlan tiers, List<Entry> entries) {
    /**
     * One workload.
     *
     * @param pod its template, with the defaults of its namespace and class
     * @param plan for its first pod
     * @param admitted the assignment of each pod that would run; only those count toward the tiers
     * @param statusReason why the others would not
     */
    public record Entry(
            Workload workload, Pod pod, PodPlan plan, List<Assignment> admitted, Optional<StatusReason> statusReason) {
        public int admittedReplicas() {
            return admitted.size();
        }

        /** Those that a container would have in each pod; empty if it shares. */
        public List<IdSet> exclusiveCpus(String container) {
            return admitted.stream()
                    .flatMap(it -> Stream.ofNullable(it.pins().get(container)))
                    .map(Cpuset::cpus)
                    .toList();
        }

        private boolean awaitsOtherPod() {
            return admitted.isEmpty()
                    && statusReason
                            .filter(why -> why.reason().equals(PodTopology.AFFINITY))
                            .isPresent();
        }

        private Entry sharing(IdSet cpus) {
            PodPlan placed = plan.placed(admitted.isEmpty() ? Assignment.NONE : admitted.get(0), cpus);
            return new Entry(workload, pod, placed, admitted, statusReason);
        }
    }

    /**
     * Values follow from {@code capacity}; pods must fit into {@code checked}, which may leave resources unknown.
     *
     * @param unsupported the fields of a pod that its runtime cannot honour
     */
    public static NodePlan of(
            List<Workload> workloads,
            AdmitHandlers handlers,
            NodeResources capacity,
            NodeResources checked,
            DeviceInventory devices,
            CgroupVersion version,
            DiskResolver disks,
            Function<Pod, List<String>> unsupported) {
        ResourcePlanner planner = new ResourcePlanner(handlers.config(), capacity, version, disks);
        NodeInfo node = new NodeInfo(handlers.config(), checked, handlers.policies(), Map.of(), devices);
        List<Pod> pods = workloads.stream()
                .map(workload -> handlers.policies().defaulted(workload.samplePod()))
                .toList();
        Map<Integer, Entry> entries = new TreeMap<>();
        List<Integer> queue = IntStream.range(0, pods.size())
                .boxed()
                .sorted(Comparator.comparingLong(i -> -(long) pods.get(i).spec().priority()))
                .toList();
        // A pod may come before the one that its affinity asks for, so it is tried again for as long as others get in.
        while (!queue.isEmpty()) {
            for (int i : queue) {
                Workload workload = workloads.get(i);
                PodInfo pod = new PodInfo(pods.get(i), planner.planPod(pods.get(i)), workload.owner(), Assignment.NONE);
                Admission.Candidate replica = new Admission.Candidate(pod, unsupported.apply(pod.pod()));
                entries.put(i, admit(workload, replica, handlers, node));
            }
            List<Integer> waiting = queue.stream()
                    .filter(i -> Objects.requireNonNull(entries.get(i)).awaitsOtherPod())
                    .toList();
            queue = waiting.size() < queue.size() ? waiting : List.of();
        }
        List<PodPlan> active = entries.values().stream()
                .flatMap(entry -> Collections.nCopies(entry.admittedReplicas(), entry.plan()).stream())
                .toList();
        IdSet shared = node.sharedCpus();
        List<Entry> placed =
                entries.values().stream().map(entry -> entry.sharing(shared)).toList();
        return new NodePlan(version, capacity, planner.planTiers(active), placed);
    }

    private static Entry admit(Workload workload, Admission.Candidate replica, AdmitHandlers handlers, NodeInfo node) {
        Optional<StatusReason> refusal = Optional.empty();
        List<Assignment> admitted = new ArrayList<>();
        while (refusal.isEmpty() && admitted.size() < workload.replicas()) {
            Decision decision = Admission.decide(replica, new Admission.NewPod(), handlers, node);
            if (decision instanceof Decision.Admitted fits) {
                node.count(fits.pod());
                admitted.add(fits.pod().assignment());
            }
            refusal = decision.refusal().map(Decision.Refused::why);
        }
        return new Entry(workload, replica.pod().pod(), replica.pod().plan(), List.copyOf(admitted), refusal);
    }

    /** What the control files of one of this plan's cgroups would read back. */
    public List<ControlValue> files(PlannedCgroup cgroup) {
        return version.render(cgroup.settings(), capacity.pageSize());
    }
}
