package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code cglet/startup-cpu}. With no agent a raised limit stays, which starves nobody: weights still share the CPUs. */
record StartupBoost(Adjustments adjustments) implements Adjuster {
    /** Before each start, so that the run has the limit from its first instruction. */
    void begin(PodEntry pod, String container, AdjustmentAnnotations.StartupCpu asked) {
        long ownMillis = pod.plan()
                .container(container)
                .map(it -> it.limits().cpuMillis())
                .orElse(0L);
        int attempt = pod.state().container(container).starts();
        if (ownMillis == 0
                || asked.millis() <= ownMillis
                || Adjustments.find(pod, Adjustment.StartupCpu.class, container)
                        .filter(it -> it.attempt() == attempt)
                        .isPresent()) {
            return;
        }
        adjustments.drop(pod, Adjustment.StartupCpu.class, container, Optional.empty());
        PodStore store = adjustments.store;
        long allocatable = store.policy()
                .capacity()
                .allocatable(store.config())
                .cpuMillis()
                .orElse(asked.millis());
        long left = store.totals().node().quotas().leftForLimits(pod.pod(), ResourceRequirements.CPU);
        long millis = Math.min(allocatable, ownMillis + Math.min(left, asked.millis() - ownMillis));
        Optional<String> refusal = millis <= ownMillis
                ? Optional.of(left <= 0 ? "its namespace's quota of limits.cpu is used up" : "the node has no more")
                : adjustments.ruleAgainst(pod, container, new Amounts(millis, 0));
        refusal.ifPresentOrElse(
                why -> adjustments.refuse(
                        pod,
                        Adjustment.StartupCpu.class,
                        container,
                        AdjustmentAnnotations.STARTUP_CPU + " cannot raise the cpu limit of " + container + ": " + why),
                () -> adjustments.put(
                        pod,
                        new Adjustment.StartupCpu(container, attempt, millis),
                        Optional.of(
                                millis < asked.millis() ? ", which is all that the node and its quota allow" : "")));
    }

    @Override
    public Optional<Moment> sync(Map<PodEntry, AdjustmentAnnotations> pods, Moment now) {
        List<Moment> ends = new ArrayList<>();
        pods.forEach((pod, asked) -> asked.startupCpu().ifPresent(startup -> {
            for (Adjustment.StartupCpu boost :
                    Adjustments.all(pod, Adjustment.StartupCpu.class).toList()) {
                String name = boost.about();
                Optional<Instance> run = pod.instance(name);
                Optional<Moment> end = run.map(it -> it.startedAt().plus(startup.longest()));
                boolean probed = pod.pod()
                        .spec()
                        .container(name)
                        .filter(it -> it.readinessProbe().isPresent()
                                || it.startupProbe().isPresent())
                        .isPresent();
                boolean ready = probed && run.filter(Instance::isReady).isPresent();
                boolean over = run.isEmpty() && pod.state().container(name).starts() > boost.attempt();
                if (ready || over || end.filter(at -> !now.isBefore(at)).isPresent()) {
                    String why = ready ? "it is ready" : "it has run for " + GoDuration.format(startup.longest());
                    adjustments.drop(
                            pod,
                            Adjustment.StartupCpu.class,
                            name,
                            Optional.of(AdjustmentAnnotations.STARTUP_CPU + " gives " + name
                                            + " its own cpu limit again, since " + why)
                                    .filter(any -> !over));
                } else {
                    end.ifPresent(ends::add);
                }
            }
        }));
        return ends.stream().reduce(Moment::earlier);
    }
}
