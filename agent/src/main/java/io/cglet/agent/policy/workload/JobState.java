package io.cglet.agent.policy.workload;

import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.time.Moment;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The counts of one run of a Job. Each finished pod is counted once, since its name tells whether it has been.
 *
 * @param retries by index, for those that have failed and are not done
 * @param streak the failures since the last success, for the back-off
 * @param verdict present once the outcome is certain. The Job has finished when its last pod has stopped as well
 */
public record JobState(
        String revision,
        Optional<Moment> startedAt,
        IdSet succeeded,
        IdSet failedIndexes,
        int failedPods,
        Map<Integer, Retry> retries,
        Retry streak,
        Optional<Verdict> verdict,
        Optional<Moment> finishedAt) {

    /** Some failed attempts, of which {@code failures} count toward a limit. */
    public record Retry(int attempts, int failures, long lastEpochMillis) {
        static final Retry NONE = new Retry(0, 0, 0);
    }

    /** With the reason and message of the Job's last condition. */
    public record Verdict(boolean succeeded, String reason, String message, Moment at) {}

    static JobState create(String revision) {
        return new JobState(
                revision,
                Optional.empty(),
                IdSet.EMPTY,
                IdSet.EMPTY,
                0,
                Map.of(),
                Retry.NONE,
                Optional.empty(),
                Optional.empty());
    }

    boolean isDone(int index) {
        return succeeded.contains(index) || failedIndexes.contains(index);
    }

    Retry retryOf(int index) {
        return retries.getOrDefault(index, Retry.NONE);
    }

    boolean hasCounted(JobPodName pod) {
        return isDone(pod.index()) || pod.attempt() < retryOf(pod.index()).attempts();
    }

    public boolean hasFinished(boolean successfully) {
        return finishedAt.isPresent() && verdict.orElseThrow().succeeded() == successfully;
    }

    JobState afterSuccess(int index) {
        return new JobState(
                revision,
                startedAt,
                succeeded.plus(index),
                failedIndexes,
                failedPods,
                with(index, Retry.NONE),
                Retry.NONE,
                verdict,
                finishedAt);
    }

    JobState afterFailure(JobPodName pod, boolean counts, Instant at) {
        int count = counts ? 1 : 0;
        Retry retry = new Retry(pod.attempt() + 1, retryOf(pod.index()).failures() + count, at.toEpochMilli());
        Retry longer = new Retry(streak.attempts() + 1, 0, at.toEpochMilli());
        return new JobState(
                revision,
                startedAt,
                succeeded,
                failedIndexes,
                failedPods + count,
                with(pod.index(), retry),
                longer,
                verdict,
                finishedAt);
    }

    JobState withFailedIndex(int index) {
        return new JobState(
                revision,
                startedAt,
                succeeded,
                failedIndexes.plus(index),
                failedPods,
                with(index, Retry.NONE),
                streak,
                verdict,
                finishedAt);
    }

    private Map<Integer, Retry> with(int index, Retry retry) {
        Map<Integer, Retry> next = new HashMap<>(retries);
        next.put(index, retry);
        next.remove(index, Retry.NONE);
        return Map.copyOf(next);
    }

    JobState withStart(Optional<Moment> next) {
        return new JobState(revision, next, succeeded, failedIndexes, failedPods, retries, streak, verdict, finishedAt);
    }

    /** The first verdict stands. */
    JobState decided(Verdict next) {
        return new JobState(
                revision,
                startedAt,
                succeeded,
                failedIndexes,
                failedPods,
                retries,
                streak,
                Optional.of(verdict.orElse(next)),
                finishedAt);
    }

    JobState finished(Moment now) {
        return new JobState(
                revision, startedAt, succeeded, failedIndexes, failedPods, retries, streak, verdict, Optional.of(now));
    }
}
