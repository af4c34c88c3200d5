package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.adjust.Autosize;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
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

    /** The versions that the last round was for. An edit drops a pod's sizes. */
    private Map<PodEntry, Pod> sized = Map.of();

    private Optional<Moment> lastRound = Optional.empty();
    private boolean busy;

    Autosizer(Adjustments adjustments) {
        this.adjustments = adjustments;
    }

    @Override
    public Optional<Moment> sync(Map<PodEntry, AdjustmentAnnotations> pods, Moment now) {
        Map<PodEntry, Pod> asking = new LinkedHashMap<>();
        pods.forEach((pod, asked) -> {
            if (!asked.autosize().isEmpty()) {
                asking.put(pod, pod.pod());
            }
        });
        if (asking.isEmpty() || busy) {
            return Optional.empty();
        }
        Duration interval = sized.entrySet().containsAll(asking.entrySet()) ? INTERVAL : LEAST_INTERVAL;
        Optional<Moment> dueAt = lastRound.map(at -> at.plus(interval)).filter(now::isBefore);
        if (dueAt.isEmpty()) {
            begin(asking, now);
        }
        return dueAt;
    }

    private void begin(Map<PodEntry, Pod> asking, Moment now) {
        Dependencies deps = adjustments.deps;
        busy = true;
        sized = asking;
        lastRound = Optional.of(now);
        Set<NamespacedName> names = asking.values().stream().map(Pod::key).collect(Collectors.toSet());
        deps.onLoop(
                Futures.submit(deps.slow(), () -> adjustments.meter.recommendations(names)),
                all -> {
                    busy = false;
                    asking.forEach((pod, version) -> all.stream()
                            .filter(it -> adjustments.store.contains(pod)
                                    && pod.holdsResources()
                                    && pod.pod().equals(version)
                                    && it.isFor(version, pod.podInfo().owner()))
                            .flatMap(it -> it.containers().stream())
                            .forEach(advice -> follow(pod, advice)));
                },
                failure -> {
                    busy = false;
                    deps.failure("Cannot read the history for " + AdjustmentAnnotations.AUTOSIZE + ": ", failure);
                });
    }

    private void follow(PodEntry pod, Recommendation.Advice advice) {
        String name = advice.container();
        Optional<Container> container = pod.pod().spec().container(name);
        if (advice.proposed().isEmpty() || container.isEmpty()) {
            return;
        }
        Recommendation.Sizes sizes = advice.proposed().get();
        Optional<Adjustment.Resize> next = Autosize.of(
                pod.pod(),
                container.get(),
                sizes.requests(),
                sizes.limits(),
                advice.measured(),
                pod.state().pins().containsKey(name));
        if (next.equals(Adjustments.find(pod, Adjustment.Resize.class, name))) {
            return;
        }
        Optional<String> refusal = refusal(pod, name, next);
        if (refusal.isPresent()) {
            adjustments.refuse(
                    pod,
                    Adjustment.Resize.class,
                    name,
                    AdjustmentAnnotations.AUTOSIZE + " cannot resize " + name + ": " + refusal.get());
        } else if (next.isPresent()) {
            adjustments.put(
                    pod,
                    next.get(),
                    Optional.of(", from " + GoDuration.format(advice.measured().truncatedTo(ChronoUnit.MINUTES))
                            + " of history"));
        } else {
            adjustments.drop(
                    pod,
                    Adjustment.Resize.class,
                    name,
                    Optional.of(
                            AdjustmentAnnotations.AUTOSIZE + " gives " + name + " its own requests and limits again"));
        }
    }

    /** It is admitted as an edit would be. */
    private Optional<String> refusal(PodEntry pod, String container, Optional<Adjustment.Resize> next) {
        PodStore store = adjustments.store;
        PodInfo running = pod.podInfo();
        Pod resized = Adjustment.resized(
                pod.pod(),
                Stream.<Adjustment>concat(
                                Adjustments.all(pod, Adjustment.Resize.class)
                                        .filter(it -> !it.about().equals(container)),
                                next.stream())
                        .toList());
        PodInfo wanted = new PodInfo(
                resized, store.policy().planner().planPod(resized), running.owner(), Map.of(), running.raisedLimits());
        if (wanted.plan().qosClass() != running.plan().qosClass()) {
            return Optional.of("it would change the pod's QoS class");
        }
        return Admission.decide(
                        new Admission.Candidate(wanted, List.of()),
                        new Admission.Edit(running),
                        store.admitHandlers(),
                        store.totals().node())
                .refusal()
                .map(it -> it.why().message());
    }
}
