package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The reconciler's pods as the records of the past see them. */
public final class PodReports {
    private PodReports() {}

    /** Every container of the pods that have been admitted. */
    public static List<Watched> of(List<PodView> pods) {
        List<Watched> containers = new ArrayList<>();
        for (PodView view : pods) {
            if (view.state().allocation().isPresent()) {
                CgroupPath cgroup = CgroupPath.of(view.cgroup());
                view.plan().containers().forEach(plan -> containers.add(watched(view.state(), cgroup, plan)));
            }
        }
        return containers;
    }

    private static Watched watched(PodState pod, CgroupPath cgroup, ContainerPlan plan) {
        ContainerState container = pod.container(plan.name());
        return new Watched(
                Subject.container(pod, plan.name()),
                cgroup,
                container
                        .instance()
                        .filter(it -> it.stage() != Instance.Stage.LAUNCHING)
                        .map(it -> new Watched.Running(
                                CgroupLayout.container(cgroup, pod, plan.name()), Optional.of(it.startedAt()))),
                container.restartCount(),
                plan.requests(),
                plan.limits(),
                Optional.of(pod.pod()),
                pod.desired().latest().owner());
    }

    static Departure departure(PodEntry entry, PodStore store, Moment now) {
        SourceState local = store.sources.of(SourceKind.LOCAL);
        DesiredPod successor = local.wanted(entry.state().key()).orElse(null);
        Departure.Reason reason = Departure.Reason.DELETED;
        String message = "It was removed from " + entry.desired().latest().origin();
        if (successor != null && store.draining) {
            reason = Departure.Reason.STOPPED;
            message = "Its agent ended and stopped its pods";
        } else if (entry.desired().latest().owner().isPresent()
                && local.snapshot().workloads().stream()
                        .anyMatch(it -> it.id().equals(entry.desired().latest().workload()))) {
            reason = Departure.Reason.REPLACED;
            message = "Its controller, " + entry.desired().latest().workload() + ", replaced it or no longer needed it";
        } else if (successor != null) {
            QosClass qos = QosClass.of(local.defaulted(successor));
            reason = Departure.Reason.REPLACED;
            QosClass before = entry.plan().qosClass();
            message = "A new pod from " + successor.origin() + " took its place"
                    + (qos == before ? "" : ", because its QoS class changed from " + before + " to " + qos);
        }
        return new Departure(now, reason, message, entry.cgroup().toString(), entry.state());
    }
}
