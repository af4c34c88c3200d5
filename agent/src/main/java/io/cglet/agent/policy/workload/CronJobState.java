package io.cglet.agent.policy.workload;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;

/**
 * A CronJob's Jobs, the oldest first.
 *
 * @param lastScheduledEpochSeconds the time that its latest Job was due
 */
public record CronJobState(
        OptionalLong lastScheduledEpochSeconds, Optional<Moment> lastSuccess, List<ScheduledJob> jobs) {
    static final CronJobState NEW = new CronJobState(OptionalLong.empty(), Optional.empty(), List.of());

    /** It keeps the template that it was made from, whatever becomes of the CronJob's. */
    public record ScheduledJob(Workload job, Moment createdAt, JobState state) {
        public String uid(String cronJobUid) {
            return UUID.nameUUIDFromBytes((cronJobUid + job.key()).getBytes(UTF_8))
                    .toString();
        }

        public boolean owns(PodState pod) {
            return job.key().name().equals(jobNameOf(pod));
        }

        public boolean isActive() {
            return state.finishedAt().isEmpty();
        }
    }

    static String jobNameOf(PodState pod) {
        return pod.desiredPod().metadata().labels().getOrDefault(PodTemplate.JOB_NAME, "");
    }
}
