package io.cglet.agent.managers.eviction;

import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.eviction.Attribution;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.NodePressure;
import io.cglet.agent.policy.eviction.UsageSample;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** For one threshold, finds the pod that is to go, or else reports what holds the resource. */
final class ShortageTracker {
    private static final Duration BETWEEN_DISK_SAMPLES = Duration.ofMillis(300);

    /** Time for a second sample to show whether a pod is still writing. */
    private static final Duration BEFORE_FIRST_REPORT = Duration.ofSeconds(2);

    private static final Duration BETWEEN_REPORTS = Duration.ofMinutes(1);

    private final Dependencies deps;
    private final PodStore store;
    private final NodeCondition condition;
    private final UsageSurvey survey;
    private final Attribution attribution;
    private final Runnable sampled;
    private boolean sampling;
    private long evictionsEnded;
    private Optional<Moment> reportAt = Optional.empty();
    /** When the condition began for which the last event was raised. */
    private Optional<Moment> reportedSpell = Optional.empty();

    /** {@code sampled} is run when a sample has arrived from another thread. */
    ShortageTracker(Dependencies deps, PodStore store, EvictionSignal signal, UsageSurvey survey, Runnable sampled) {
        this.deps = deps;
        this.store = store;
        this.condition = NodeCondition.of(signal);
        this.survey = survey;
        this.attribution = new Attribution(
                signal.resource(), condition == NodeCondition.DISK_PRESSURE ? BETWEEN_DISK_SAMPLES : Duration.ZERO);
        this.sampled = sampled;
    }

    void follow(Margin margin, Moment now) {
        if (!store.pressure().holding().contains(condition)) {
            reportAt = Optional.empty();
        }
        if (!attribution.wantsSample(margin, now) || sampling) {
            return;
        }
        CompletableFuture<UsageSample> sample = survey.sample(margin);
        if (sample.isDone() && !sample.isCompletedExceptionally()) {
            attribution.add(sample.join(), margin);
            return;
        }
        sampling = true;
        long endedBefore = evictionsEnded;
        deps.onLoop(
                sample,
                result -> {
                    sampling = false;
                    attribution.add(result, margin);
                    if (endedBefore != evictionsEnded) {
                        attribution.expire(); // it may still count what the evicted pod had
                    }
                    sampled.run();
                },
                failure -> {
                    sampling = false;
                    if (margin.due()) {
                        warn(failure);
                    }
                });
    }

    Optional<Attribution.Choice> choose(Margin margin) {
        return attribution.choose(margin);
    }

    void evictionEnded() {
        evictionsEnded++;
        attribution.expire();
        reportAt = Optional.empty();
        reportedSpell = Optional.empty();
    }

    /** Call it while the shortage is due and no pod goes for it. The cause is a sentence without its stop. */
    void report(String cause, Moment now) {
        reportAt = reportAt.or(() -> Optional.of(now.plus(BEFORE_FIRST_REPORT)));
        Optional<UsageSample> sample = attribution.current();
        if (sample.isEmpty() || now.isBefore(reportAt.get())) {
            return;
        }
        if (sample.get().to().isBefore(reportAt.get())) {
            attribution.expire();
        } else {
            reportAt = Optional.of(now.plus(BETWEEN_REPORTS));
            deps.onLoop(
                    survey.holders(sample.get()),
                    holders -> publish(cause + ". Evicting a pod would not help. " + holders),
                    this::warn);
        }
    }

    private void publish(String message) {
        if (store.pressure().holding().contains(condition)) {
            store.setPressure(store.pressure().withCause(condition, message));
            NodePressure.State state = store.pressure().states().get(condition);
            Optional<Moment> spell = Optional.ofNullable(state).map(NodePressure.State::since);
            if (!spell.equals(reportedSpell)) {
                reportedSpell = spell;
                deps.warning("NoPodEvicted", condition + ": " + message);
            }
        }
    }

    private void warn(Throwable failure) {
        deps.failure("Cannot measure the causes of " + condition + ": ", failure);
    }
}
