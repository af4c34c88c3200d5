package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadPlan;
import io.cglet.agent.policy.workload.WorkloadState;
import io.cglet.agent.report.events.Subject;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One workload in the loop. */
final class WorkloadEntry {
    Workload workload;
    WorkloadState state;

    /** Whether its state has taken note of a manifest since this agent began. */
    boolean followed;

    /** Whether two sources name it, so that neither counts. */
    boolean contested;

    /** The pods that its last plan asked for and got. */
    Set<NamespacedName> wanted = Set.of();

    /** The events of its last plan. A plan repeats one for as long as its cause lasts. */
    List<WorkloadPlan.Notice> events = List.of();

    /** Of its latest template, once a pod would be stopped for that. */
    Optional<TemplateCheck> check = Optional.empty();

    WorkloadEntry(Workload workload, WorkloadState state) {
        this.workload = workload;
        this.state = state;
    }

    Subject subject() {
        return new Subject(workload.kind().toString(), workload.key(), state.uid(), "", false);
    }

    void dropCheck() {
        check.ifPresent(TemplateCheck::cancel);
        check = Optional.empty();
    }
}
