package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.workload.CronJobState;
import io.cglet.agent.policy.workload.JobState;
import io.cglet.agent.report.events.ApiTime;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The status of a Job or a CronJob. */
final class JobStatus {
    private JobStatus() {}

    static ObjectNode of(WorkloadView view) {
        ObjectNode status = JsonNodeFactory.instance.objectNode();
        view.state().progress().job().ifPresent(job -> putJob(status, job, view));
        view.state()
                .progress()
                .cronJob()
                .ifPresent(cron -> putCronJob(status, cron, view.state().uid()));
        return status;
    }

    private static void putJob(ObjectNode status, JobState job, WorkloadView view) {
        JobSpec spec = view.workload().jobSpec();
        List<PodState> unfinished =
                view.pods().stream().filter(pod -> !PodPhases.isFinished(pod)).toList();
        long active =
                unfinished.stream().filter(pod -> pod.termination().isEmpty()).count();
        // As in Kubernetes, these three are left out while they are zero.
        new TreeMap<>(Map.of(
                        "active", (int) active, "succeeded", job.succeeded().size(), "failed", job.failedPods()))
                .forEach((name, count) -> {
                    if (count > 0) {
                        status.put(name, count);
                    }
                });
        status.put("ready", unfinished.stream().filter(PodPhases::isReady).count())
                .put("terminating", unfinished.size() - active);
        job.startedAt().ifPresent(at -> status.put("startTime", ApiTime.format(at)));
        if (spec.indexed()) {
            PodJson.putUnlessEmpty(status, "completedIndexes", job.succeeded().toString());
            PodJson.putUnlessEmpty(status, "failedIndexes", job.failedIndexes().toString());
        }
        job.verdict().ifPresent(verdict -> {
            WorkloadJson.addCondition(
                    status,
                    verdict.succeeded() ? "SuccessCriteriaMet" : "FailureTarget",
                    "True",
                    verdict.reason(),
                    verdict.message(),
                    verdict.at());
            job.finishedAt()
                    .ifPresent(at -> WorkloadJson.addCondition(
                            status,
                            verdict.succeeded() ? "Complete" : "Failed",
                            "True",
                            verdict.reason(),
                            verdict.message(),
                            at));
        });
        job.finishedAt()
                .filter(any -> job.hasFinished(true))
                .ifPresent(at -> status.put("completionTime", ApiTime.format(at)));
        if (job.verdict().isEmpty() && (spec.suspended() || view.state().stopped())) {
            WorkloadJson.addCondition(
                    status,
                    "Suspended",
                    "True",
                    "JobSuspended",
                    "Job suspended",
                    view.state().createdAt());
        }
    }

    private static void putCronJob(ObjectNode status, CronJobState cron, String uid) {
        cron.jobs().stream()
                .filter(CronJobState.ScheduledJob::isActive)
                .forEach(job -> status.withArrayProperty("active")
                        .add(WorkloadJson.reference(job.job().id(), job.uid(uid))
                                .put("namespace", job.job().key().namespace())));
        cron.lastScheduledEpochSeconds()
                .ifPresent(at -> status.put("lastScheduleTime", ApiTime.format(Instant.ofEpochSecond(at))));
        cron.lastSuccess().ifPresent(at -> status.put("lastSuccessfulTime", ApiTime.format(at)));
    }
}
