package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a workload needs next.
 *
 * @param pods all that are to exist. Any other of its pods is stopped and forgotten
 * @param failures pods that are to be stopped, and to stay as failed
 * @param awaitsTemplate whether it would stop a pod if the latest template were known to be usable
 */
public record WorkloadPlan(
        WorkloadState state,
        List<DesiredPod> pods,
        Map<NamespacedName, Termination.Cause> failures,
        List<Notice> events,
        boolean awaitsTemplate,
        Optional<Instant> wakeAt) {

    /** An event of the workload. */
    public record Notice(boolean warning, String reason, String message) {}

    /** A pure function of the manifest, the stored state and what was observed. */
    public static WorkloadPlan of(Workload workload, WorkloadState state, Observation seen) {
        Draft plan = new Draft(workload, seen);
        return plan.build(state.with(
                switch (workload.kind()) {
                    case POD -> BarePods.sync(workload, state, plan);
                    case JOB -> JobController.sync(PodTemplate.of(workload, state), state, plan);
                    case CRON_JOB -> new CronJobController(workload, state, plan).sync();
                    default -> new ReplicaController(PodTemplate.of(workload, state), state, plan).sync();
                }));
    }

    /** For a workload of which nothing can be decided. */
    public static WorkloadPlan unchanged(Workload workload, WorkloadState state, Observation seen) {
        Draft plan = new Draft(workload, seen);
        seen.pods().forEach(plan::keep);
        return plan.build(state);
    }

    /** Collects what a controller decides. */
    static final class Draft {
        final Observation seen;

        private final String origin;
        private final List<DesiredPod> pods = new ArrayList<>();
        private final Map<NamespacedName, Termination.Cause> failures = new HashMap<>();
        private final List<Notice> events = new ArrayList<>();
        private boolean awaitsTemplate;
        private Optional<Instant> wakeAt = Optional.empty();

        private Draft(Workload workload, Observation seen) {
            this.origin = workload.origin();
            this.seen = seen;
        }

        void want(DesiredPod pod) {
            pods.add(pod.from(origin));
        }

        void keep(PodState pod) {
            want(pod.desired().given());
        }

        void fail(PodState pod, Termination.Cause cause) {
            keep(pod);
            failures.put(pod.key(), cause);
        }

        void normal(String reason, String message) {
            events.add(new Notice(false, reason, message));
        }

        void warning(String reason, String message) {
            events.add(new Notice(true, reason, message));
        }

        /** Whether a pod may be stopped for the latest template. One that has never run, or has finished, loses nothing. */
        boolean mayReplace(PodState pod) {
            boolean atWork = !PodPhases.isFinished(pod) || pod.comesBack();
            boolean held = !seen.templateUsable()
                    && atWork
                    && pod.containers().values().stream().anyMatch(it -> it.starts() > 0);
            awaitsTemplate |= held;
            return !held;
        }

        /** If it is not, the workload is synced again when it is. */
        boolean isDue(Instant at) {
            boolean due = !seen.at().wall().isBefore(at);
            if (!due) {
                wakeAt(at);
            }
            return due;
        }

        void wakeAt(Instant at) {
            wakeAt = Optional.of(wakeAt.filter(at::isAfter).orElse(at));
        }

        private WorkloadPlan build(WorkloadState state) {
            return new WorkloadPlan(state, pods, failures, events, awaitsTemplate, wakeAt);
        }
    }
}
