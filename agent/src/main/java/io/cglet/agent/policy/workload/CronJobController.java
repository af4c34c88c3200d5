package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.CronJobSpec;
import io.cglet.agent.model.api.Schedule;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.CronJobState.ScheduledJob;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Makes a CronJob's Jobs on time, runs them, and keeps a few of those that have finished. */
final class CronJobController {
    /** Jobs that never end must not fill the agent's heap. */
    private static final int MOST_ACTIVE = 100;

    /** A time on record that is further ahead than this came from a clock that was wrong. */
    private static final Duration CLOCK_ERROR = Duration.ofDays(1);

    private static final int SECONDS_PER_MINUTE = 60;

    private final Workload workload;
    private final WorkloadState state;
    private final WorkloadPlan.Draft plan;
    private final CronJobSpec spec;
    private final CronJobState before;
    private final List<ScheduledJob> jobs;
    private OptionalLong lastScheduled;

    CronJobController(Workload workload, WorkloadState state, WorkloadPlan.Draft plan) {
        this.workload = workload;
        this.state = state;
        this.plan = plan;
        spec = workload.cronJobSpec();
        before = state.progress().cronJob().orElse(CronJobState.NEW);
        jobs = new ArrayList<>(before.jobs());
        lastScheduled = before.lastScheduledEpochSeconds();
    }

    WorkloadState.Progress sync() {
        adoptUnrecorded();
        if (plan.seen.mayForget()) {
            trimHistory(true, spec.successfulHistory());
            trimHistory(false, spec.failedHistory());
            jobs.removeIf(job -> controllerOf(job).isExpired());
        }
        if (!spec.suspended() && !state.stopped()) {
            due().ifPresent(this::start);
        }
        jobs.replaceAll(job ->
                new ScheduledJob(job.job(), job.createdAt(), controllerOf(job).sync()));
        Optional<Moment> lastSuccess = Stream.concat(
                        before.lastSuccess().stream(),
                        jobs.stream()
                                .map(ScheduledJob::state)
                                .filter(job -> job.hasFinished(true))
                                .flatMap(job -> job.finishedAt().stream()))
                .max(Comparator.comparing(Moment::wall));
        return WorkloadState.Progress.of(new CronJobState(lastScheduled, lastSuccess, List.copyOf(jobs)));
    }

    private JobController controllerOf(ScheduledJob job) {
        PodTemplate template = new PodTemplate(
                job.job(),
                job.uid(state.uid()),
                workload.owner().orElseThrow(),
                job.state().revision());
        return new JobController(
                template,
                job.state(),
                state.stopped(),
                plan.seen.pods().stream().filter(job::owns).toList(),
                plan);
    }

    /** An agent may have ended between starting a Job and storing that it did, or the state may have been lost. */
    private void adoptUnrecorded() {
        SortedMap<Instant, String> revisions = new TreeMap<>();
        plan.seen.pods().stream().filter(pod -> !pod.isRemoved()).forEach(pod -> {
            long minute = Long.parseLong(
                    CronJobState.jobNameOf(pod).substring(workload.key().name().length() + 1));
            revisions.put(
                    Instant.ofEpochSecond(minute * SECONDS_PER_MINUTE),
                    Revisions.of(workload.kind(), pod.desired().given()));
        });
        revisions.forEach((time, revision) -> {
            if (time.getEpochSecond() > lastScheduled.orElse(Long.MIN_VALUE) && !hasJobOf(time)) {
                add(time, revision);
            }
        });
    }

    private void trimHistory(boolean successful, int limit) {
        List<ScheduledJob> finished =
                jobs.stream().filter(job -> job.state().hasFinished(successful)).toList();
        jobs.removeAll(finished.subList(0, Math.max(0, finished.size() - limit)));
    }

    /** Of the times that have passed without a Job, as while the machine was off, only the latest counts. */
    private Optional<Instant> due() {
        Instant now = plan.seen.at().wall();
        ZoneId zone = spec.timeZone().orElse(plan.seen.zone());
        Schedule schedule = Schedule.parse(spec.schedule());
        schedule.after(now, zone).ifPresent(plan::wakeAt);
        Instant recorded = lastScheduled.isPresent()
                ? Instant.ofEpochSecond(lastScheduled.getAsLong())
                : state.createdAt().wall();
        Instant covered = recorded.isAfter(now.plus(CLOCK_ERROR)) ? now.minusSeconds(SECONDS_PER_MINUTE) : recorded;
        Optional<Instant> due =
                schedule.upTo(now, zone).filter(covered::isBefore).filter(time -> !hasJobOf(time));
        if (due.isPresent()
                && spec.startingDeadline()
                        .filter(limit -> Duration.between(due.get(), now).toSeconds() > limit.toSeconds())
                        .isPresent()) {
            plan.warning(
                    "MissSchedule",
                    "Missed the Job that was due at " + due.get() + ", by more than startingDeadlineSeconds");
            return Optional.empty();
        }
        return due;
    }

    private void start(Instant time) {
        List<ScheduledJob> active = jobs.stream().filter(ScheduledJob::isActive).toList();
        if (spec.concurrency() == CronJobSpec.Concurrency.FORBID && !active.isEmpty()) {
            plan.normal(
                    "JobAlreadyActive",
                    "The Job that is due waits, because an earlier one still runs and concurrencyPolicy is Forbid");
            return;
        }
        if (spec.concurrency() == CronJobSpec.Concurrency.REPLACE) {
            jobs.removeAll(active);
            active.forEach(job -> plan.normal(
                    "SuccessfulDelete", "Deleted job " + job.job().key().name()));
        } else if (active.size() >= MOST_ACTIVE) {
            plan.warning(
                    "FailedCreate",
                    "The Job that is due waits, because " + MOST_ACTIVE + " earlier ones have not finished");
            return;
        }
        add(time, Revisions.of(workload.kind(), workload.template()));
        plan.normal("SuccessfulCreate", "Created job " + nameAt(time));
    }

    private boolean hasJobOf(Instant time) {
        return jobs.stream().anyMatch(job -> job.job().key().name().equals(nameAt(time)));
    }

    private String nameAt(Instant time) {
        return workload.key().name() + "-" + time.getEpochSecond() / SECONDS_PER_MINUTE;
    }

    private void add(Instant time, String revision) {
        Workload job = workload.job(nameAt(time));
        jobs.add(new ScheduledJob(job, plan.seen.at(), JobState.create(revision)));
        lastScheduled = OptionalLong.of(time.getEpochSecond());
    }
}
