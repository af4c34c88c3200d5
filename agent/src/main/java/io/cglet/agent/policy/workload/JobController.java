package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.lifecycle.BackOff;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a Job: counts the pods that have finished, decides its outcome, and starts or stops pods to match. */
final class JobController {
    private static final BackOffTiming BACK_OFF =
            new BackOffTiming(Duration.ofSeconds(10), Duration.ofMinutes(10), Duration.ZERO);
    private static final String BACKOFF_LIMIT = "BackoffLimitExceeded";
    private static final String DEADLINE = "DeadlineExceeded";
    private static final String FAILURE_POLICY = "PodFailurePolicy";

    private final PodTemplate template;
    private final JobSpec spec;
    private final String name;
    private final boolean suspended;
    private final List<PodState> pods;
    private final WorkloadPlan.Draft plan;
    private final Moment now;
    private final JobState before;
    private JobState job;

    JobController(
            PodTemplate template, JobState before, boolean stopped, List<PodState> pods, WorkloadPlan.Draft plan) {
        this.template = template;
        this.spec = template.workload().jobSpec();
        this.name = template.workload().key().name();
        this.suspended = stopped || spec.suspended();
        this.pods = pods;
        this.plan = plan;
        this.now = plan.seen.at();
        this.before = before;
        this.job = before;
    }

    /** Kubernetes lets no Job's template change. Here a new one is new work, which begins once the old has stopped. */
    static WorkloadState.Progress sync(PodTemplate template, WorkloadState state, WorkloadPlan.Draft plan) {
        List<PodState> pods = plan.seen.pods();
        if (!state.stopped()
                && !pods.stream()
                        .filter(pod -> !pod.isRemoved() && !template.hasMade(pod))
                        .allMatch(plan::mayReplace)) {
            pods.stream().filter(pod -> !pod.isRemoved()).forEach(plan::keep);
            return state.progress();
        }
        JobState job = state.progress()
                .job()
                .filter(it -> it.revision().equals(template.revision()))
                .orElse(JobState.create(template.revision()));
        return WorkloadState.Progress.of(new JobController(template, job, state.stopped(), pods, plan).sync());
    }

    JobState sync() {
        List<PodState> own = pods.stream()
                .filter(pod -> !pod.isRemoved() && template.hasMade(pod))
                .toList();
        own.stream()
                .filter(JobController::isOver)
                .sorted(Comparator.comparing(this::endOf)
                        .thenComparing(pod -> nameOf(pod).attempt()))
                .forEach(this::count);
        List<PodState> active = own.stream()
                .filter(pod -> !job.hasCounted(nameOf(pod)))
                .sorted(Comparator.comparing(pod -> nameOf(pod).index()))
                .toList();
        if (job.verdict().isEmpty()) {
            // Without a state of its own, as after an upgrade, a Job began with its first pod.
            Moment first = own.stream()
                    .map(PodState::createdAt)
                    .filter(any -> before.equals(JobState.create(job.revision())))
                    .min(Comparator.comparing(Moment::wall))
                    .orElse(now);
            job = job.withStart(
                    suspended ? Optional.empty() : Optional.of(job.startedAt().orElse(first)));
            judge(active);
        }
        if (job.verdict().isPresent()) {
            stop(active, job.verdict().get());
        } else if (!suspended) {
            run(active);
        }
        keepCounted(own.stream().filter(pod -> job.hasCounted(nameOf(pod))).toList());
        return job;
    }

    private JobPodName nameOf(PodState pod) {
        return JobPodName.in(name, pod);
    }

    /** One that was stopped for a shutdown is judged by the next agent. */
    private static boolean isOver(PodState pod) {
        return PodPhases.isFinished(pod) && !pod.comesBack() && !pod.isTerminating(Termination.Cause.SHUTDOWN);
    }

    private Instant endOf(PodState pod) {
        Stream<Moment> exits = pod.containers().values().stream()
                .flatMap(it -> it.lastExit().stream())
                .map(Exit::finishedAt);
        return Stream.concat(exits, pod.termination().map(Termination::at).stream())
                .map(Moment::wall)
                .max(Comparator.naturalOrder())
                .orElse(now.wall());
    }

    private void count(PodState pod) {
        JobPodName attempt = nameOf(pod);
        if (job.hasCounted(attempt)) {
            return;
        }
        if (PodPhases.phase(pod) == PodPhases.Phase.SUCCEEDED) {
            job = job.afterSuccess(attempt.index());
            return;
        }
        PodFailures.Match rule = PodFailures.match(spec.failureRules(), pod);
        job = job.afterFailure(attempt, rule.action() != JobSpec.FailureAction.IGNORE, endOf(pod));
        if (pod.isTerminating(Termination.Cause.BACKOFF_LIMIT_EXCEEDED)) {
            failAtBackoffLimit();
        } else if (rule.action() == JobSpec.FailureAction.FAIL_JOB) {
            decide(false, FAILURE_POLICY, rule.message());
        } else if (rule.action() == JobSpec.FailureAction.FAIL_INDEX
                || job.retryOf(attempt.index()).failures()
                        > spec.backoffLimitPerIndex().orElse(Integer.MAX_VALUE)) {
            job = job.withFailedIndex(attempt.index());
        }
    }

    private void decide(boolean succeeded, String reason, String message) {
        job = job.decided(new JobState.Verdict(succeeded, reason, message, now));
    }

    private void failAtBackoffLimit() {
        decide(false, BACKOFF_LIMIT, "Job has reached the specified backoff limit");
    }

    private void judge(List<PodState> active) {
        int failedRuns = active.stream()
                .filter(pod -> pod.pod().spec().restartPolicy() == RestartPolicy.ON_FAILURE)
                .flatMap(pod -> pod.containers().values().stream())
                .mapToInt(container -> container.backOff().failures())
                .sum();
        boolean allDone = spec.completions().isPresent()
                ? IntStream.range(0, spec.indexes()).allMatch(job::isDone)
                : !job.succeeded().isEmpty() && active.isEmpty();
        OptionalInt successRule = IntStream.range(0, spec.successRules().size())
                .filter(i -> spec.successRules().get(i).isMetBy(job.succeeded()))
                .findFirst();
        if (Math.max(job.failedPods(), failedRuns) > spec.backoffLimit()) {
            failAtBackoffLimit();
        } else if (job.failedIndexes().size() > spec.maxFailedIndexes().orElse(Integer.MAX_VALUE)) {
            decide(
                    false,
                    "MaxFailedIndexesExceeded",
                    "Job has exceeded the specified maximal number of failed indexes");
        } else if (allDone && !job.failedIndexes().isEmpty()) {
            decide(false, "FailedIndexes", "Job has failed indexes");
        } else if (successRule.isPresent()) {
            decide(true, "SuccessPolicy", "Matched rules at index " + successRule.getAsInt());
        } else if (allDone) {
            decide(true, "CompletionsReached", "Reached expected number of succeeded pods");
        } else if (job.startedAt()
                .flatMap(start -> spec.activeDeadline().map(start.wall()::plus))
                .filter(plan::isDue)
                .isPresent()) {
            decide(false, DEADLINE, "Job was active longer than specified deadline");
        }
    }

    /** A pod that is stopped at a limit stays, with that reason and its log. */
    private void stop(List<PodState> active, JobState.Verdict verdict) {
        for (PodState pod : active) {
            if (verdict.reason().equals(BACKOFF_LIMIT)) {
                plan.fail(pod, Termination.Cause.BACKOFF_LIMIT_EXCEEDED);
            } else if (verdict.reason().equals(DEADLINE)) {
                plan.fail(pod, Termination.Cause.DEADLINE_EXCEEDED);
            }
        }
        if (job.finishedAt().isEmpty() && active.isEmpty() && pods.stream().noneMatch(PodState::hasInstances)) {
            job = job.finished(now);
            if (verdict.succeeded()) {
                plan.normal("Completed", "Job " + name + " completed");
            } else {
                // The pod's own event has just told how it ended.
                String why =
                        verdict.reason().equals(FAILURE_POLICY) ? "a pod matches a FailJob rule" : verdict.message();
                plan.warning(verdict.reason(), "Job " + name + " failed: " + why);
            }
        }
    }

    /** A pod that is still stopping holds its place, so that no more than {@code parallelism} ever run. */
    private void run(List<PodState> active) {
        active.stream()
                .filter(pod -> spec.completions().isEmpty() || nameOf(pod).index() < spec.indexes())
                .limit(spec.parallelism())
                .forEach(pod -> plan.want(
                        PodPhases.isWindingDown(pod) && !pod.comesBack()
                                ? pod.desired().given()
                                : template.updated(pod)));
        if (!pods.stream().allMatch(template::hasMade)
                || (spec.completions().isEmpty() && !job.succeeded().isEmpty())) {
            return;
        }
        Set<Integer> taken = Stream.concat(
                        active.stream(), pods.stream().filter(pod -> pod.isRemoved() && !job.hasCounted(nameOf(pod))))
                .map(pod -> nameOf(pod).index())
                .collect(Collectors.toSet());
        IntStream.range(0, spec.indexes())
                .filter(index -> !job.isDone(index) && !taken.contains(index))
                .filter(index ->
                        isBackOffOver(spec.backoffLimitPerIndex().isPresent() ? job.retryOf(index) : job.streak()))
                .limit(Math.max(0, spec.parallelism() - taken.size()))
                .forEach(index -> plan.want(template.newJobPod(
                        new JobPodName(index, job.retryOf(index).attempts()),
                        job.retryOf(index).failures())));
    }

    private boolean isBackOffOver(JobState.Retry retry) {
        if (retry.attempts() == 0) {
            return true;
        }
        BackOffTiming timing = BACK_OFF.overriddenBy(
                PodAnnotations.of(template.workload().template()).backOff());
        return plan.isDue(
                Instant.ofEpochMilli(retry.lastEpochMillis()).plus(new BackOff(retry.attempts(), 0).delay(timing)));
    }

    /** A pod is the only proof of its result until the count of it is on the disk. */
    private void keepCounted(List<PodState> counted) {
        int most = isExpired() ? 0 : Math.max(plan.seen.finishedToKeep(), spec.parallelism());
        List<PodState> latestFirst = counted.stream()
                .sorted(Comparator.comparing(this::endOf).reversed())
                .toList();
        for (int i = 0; i < latestFirst.size(); i++) {
            PodState pod = latestFirst.get(i);
            if (i < most || !plan.seen.mayForget() || !before.hasCounted(nameOf(pod)) || !isOver(pod)) {
                plan.keep(pod);
            }
        }
    }

    /** Whether {@code ttlSecondsAfterFinished} has passed. */
    boolean isExpired() {
        return plan.seen.mayForget()
                && before.finishedAt()
                        .flatMap(end -> spec.ttlAfterFinished().map(end.wall()::plus))
                        .filter(plan::isDue)
                        .isPresent();
    }
}
