package io.cglet.agent.policy.workload;

import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a controller must remember beyond its pods. It is stored as it stands, so a change of these records is a change of
 * the stored format. Times are compared by the wall clock, since they outlast a boot.
 *
 * @param digest of the manifest at this {@code generation}
 * @param stopped whether {@code cglet stop} holds it down
 */
public record WorkloadState(
        Workload.Id id,
        String origin,
        String uid,
        Moment createdAt,
        long generation,
        String digest,
        boolean stopped,
        Optional<String> restartedAt,
        Progress progress) {

    /** The part that belongs to the workload's kind. */
    public record Progress(Optional<RolloutState> rollout, Optional<JobState> job, Optional<CronJobState> cronJob) {
        static final Progress NONE = new Progress(Optional.empty(), Optional.empty(), Optional.empty());

        static Progress of(RolloutState rollout) {
            return new Progress(Optional.of(rollout), Optional.empty(), Optional.empty());
        }

        static Progress of(JobState job) {
            return new Progress(Optional.empty(), Optional.of(job), Optional.empty());
        }

        static Progress of(CronJobState cronJob) {
            return new Progress(Optional.empty(), Optional.empty(), Optional.of(cronJob));
        }
    }

    public static WorkloadState create(Workload.Id id, String uid, Moment now) {
        return new WorkloadState(id, "", uid, now, 0, "", false, Optional.empty(), Progress.NONE);
    }

    /** Takes note of the latest version of the manifest. A Pod counts its own generations. */
    public WorkloadState of(Workload workload) {
        String next = id.kind() == Workload.Kind.POD
                ? ""
                : Json.digest(workload.template()
                        .document()
                        .set("of", workload.definition().path("spec")));
        return new WorkloadState(
                id,
                workload.origin(),
                uid,
                createdAt,
                generation + (next.equals(digest) ? 0 : 1),
                next,
                stopped,
                restartedAt,
                progress);
    }

    public WorkloadState withStopped(boolean next) {
        return new WorkloadState(id, origin, uid, createdAt, generation, digest, next, restartedAt, progress);
    }

    public WorkloadState restarted(Moment now) {
        return new WorkloadState(
                id,
                origin,
                uid,
                createdAt,
                generation + 1,
                digest,
                stopped,
                Optional.of(now.wall().toString()),
                progress);
    }

    /** For a workload whose state was lost. Without the time of its last restart, it would replace all these pods. */
    public WorkloadState recovered(Workload workload, List<PodState> pods) {
        Optional<String> restart = pods.stream()
                .flatMap(pod -> Stream.ofNullable(
                        pod.desiredPod().metadata().annotations().get(Revisions.RESTARTED_AT)))
                .max(Comparator.naturalOrder())
                .filter(any -> !workload.template().metadata().annotations().containsKey(Revisions.RESTARTED_AT));
        return new WorkloadState(id, origin, uid, createdAt, generation, digest, stopped, restart, progress);
    }

    /** For a CronJob. */
    public WorkloadState withoutJob(NamespacedName job) {
        return progress.cronJob()
                .map(cron -> with(Progress.of(new CronJobState(
                        cron.lastScheduledEpochSeconds(),
                        cron.lastSuccess(),
                        cron.jobs().stream()
                                .filter(it -> !it.job().key().equals(job))
                                .toList()))))
                .orElse(this);
    }

    /** One of a CronJob's Jobs, as if it stood alone. */
    public WorkloadState ofJob(CronJobState.ScheduledJob job) {
        return new WorkloadState(
                job.job().id(),
                origin,
                job.uid(uid),
                job.createdAt(),
                1,
                "",
                stopped,
                Optional.empty(),
                Progress.of(job.state()));
    }

    WorkloadState with(Progress next) {
        return new WorkloadState(id, origin, uid, createdAt, generation, digest, stopped, restartedAt, next);
    }

    /** A Pod's own state has all else. */
    public boolean needsStoring() {
        return id.kind() != Workload.Kind.POD || stopped;
    }
}
