package io.cglet.agent.report.status;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.workload.WorkloadState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A workload at one moment, safe to read on any thread.
 *
 * @param waitsFor why its update, or one of its pods, cannot go on
 * @param cronJob the one that made this Job
 */
public record WorkloadView(
        Workload workload,
        WorkloadState state,
        List<PodState> pods,
        Optional<String> waitsFor,
        Optional<WorkloadState> cronJob,
        Moment at) {

    /** Itself and, for a CronJob, its Jobs. */
    public Stream<WorkloadView> withJobs() {
        Stream<WorkloadView> jobs = state.progress().cronJob().stream()
                .flatMap(cron -> cron.jobs().stream())
                .map(job -> new WorkloadView(
                        job.job(),
                        state.ofJob(job),
                        pods.stream().filter(job::owns).toList(),
                        waitsFor,
                        Optional.of(state),
                        at));
        return Stream.concat(Stream.of(this), jobs);
    }

    /** Whether it succeeded, once it is over for good. */
    public Optional<Boolean> outcome() {
        if (workload.kind() == Workload.Kind.POD) {
            return pods.stream()
                    .filter(pod -> PodPhases.isFinished(pod) && !pod.comesBack() && !pod.isRemoved())
                    .map(pod -> PodPhases.phase(pod) == PodPhases.Phase.SUCCEEDED)
                    .findFirst();
        }
        return state.progress()
                .job()
                .filter(job -> job.finishedAt().isPresent())
                .map(job -> job.hasFinished(true));
    }
}
