package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.adjust.Autosize;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code cglet/autosize}. With no agent the last sizes stay. */
final class Autosizer implements Adjuster {
    /** Each round reads the history, so a burst of new pods shares one. */
    private static final Duration LEAST_INTERVAL = Duration.ofSeconds(10);

    private static final Duration INTERVAL = Duration.ofMinutes(10);

    private final Adjustments adjustments;

    /** The versions that the last round was for. An edit drops a workload's sizes. */
    private Map<Adjustable, Pod> sized = Map.of();

    private Optional<Moment> lastRound = Optional.empty();
    private boolean busy;

    Autosizer(Adjustments adjustments) {
        this.adjustments = adjustments;
    }

    @Override
    public Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now) {
        Map<Adjustable, Pod> versions = new LinkedHashMap<>();
        asking.forEach((workload, asked) -> {
            if (!asked.autosize().isEmpty()) {
                versions.put(workload, workload.spec());
            }
        });
        if (versions.isEmpty() || busy) {
            return Optional.empty();
        }
        Duration interval = sized.entrySet().containsAll(versions.entrySet()) ? INTERVAL : LEAST_INTERVAL;
        Optional<Moment> dueAt = lastRound.map(at -> at.plus(interval)).filter(now::isBefore);
        if (dueAt.isEmpty()) {
            begin(versions, now);
        }
        return dueAt;
    }

    private void begin(Map<Adjustable, Pod> versions, Moment now) {
        busy = true;
        sized = versions;
        lastRound = Optional.of(now);
        Set<NamespacedName> names =
                versions.keySet().stream().map(Adjustable::historyKey).collect(Collectors.toSet());
        adjustments.inBackground(
                () -> adjustments.meter.recommendations(names),
                all -> {
                    busy = false;
                    versions.forEach((workload, version) -> all.stream()
                            .filter(it ->
                                    workload.isPresent() && workload.spec().equals(version) && workload.isSubjectOf(it))
                            .flatMap(it -> it.containers().stream())
                            .forEach(advice -> follow(workload, advice)));
                },
                failure -> {
                    busy = false;
                    adjustments.failure(
                            "Cannot read the history for " + AdjustmentAnnotations.AUTOSIZE + ": ", failure);
                });
    }

    private void follow(Adjustable workload, Recommendation.Advice advice) {
        String name = advice.container();
        Optional<Container> container = workload.spec().spec().container(name);
        if (advice.proposed().isEmpty() || container.isEmpty()) {
            return;
        }
        Recommendation.Sizes sizes = advice.proposed().get();
        Optional<Adjustment.Resize> next = Autosize.of(
                workload.spec(),
                container.get(),
                sizes.requests(),
                sizes.limits(),
                advice.measured(),
                workload.hasExclusiveCpus(name));
        if (next.equals(Adjustments.find(workload, Adjustment.Resize.class, name))) {
            return;
        }
        Optional<String> objection = workload.objectionTo(
                Stream.<Adjustment>concat(
                                Adjustments.all(workload, Adjustment.Resize.class)
                                        .filter(it -> !it.about().equals(name)),
                                next.stream())
                        .toList(),
                new Amounts(
                        adjustments.allocatable().cpuMillis().orElse(Long.MAX_VALUE),
                        adjustments.spareMemory().amount()));
        if (objection.isPresent()) {
            adjustments.refuse(
                    workload,
                    Adjustment.Resize.class,
                    name,
                    AdjustmentAnnotations.AUTOSIZE + " cannot resize " + name + ": " + objection.get());
        } else if (next.isPresent()) {
            adjustments.put(
                    workload,
                    next.get(),
                    Optional.of(", from " + GoDuration.format(advice.measured().truncatedTo(ChronoUnit.MINUTES))
                            + " of history"));
        } else {
            adjustments.drop(
                    workload,
                    Adjustment.Resize.class,
                    name,
                    Optional.of(
                            AdjustmentAnnotations.AUTOSIZE + " gives " + name + " its own requests and limits again"));
        }
    }
}
