package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code cglet/startup-cpu}. With no agent a raised limit stays, which starves nobody: weights still share the CPUs. */
record StartupBoost(Adjustments adjustments) implements Adjuster {
    /** For a pod, before each start, so that the run has the limit from its first instruction. */
    static void begin(
            Adjustments adjustments,
            Adjustable workload,
            Adjustable.Part part,
            int attempt,
            AdjustmentAnnotations.StartupCpu asked) {
        long ownMillis = part.limits().cpuMillis();
        String name = part.name();
        if (ownMillis == 0
                || asked.millis() <= ownMillis
                || Adjustments.find(workload, Adjustment.StartupCpu.class, name)
                        .filter(it -> it.attempt() == attempt)
                        .isPresent()) {
            return;
        }
        adjustments.drop(workload, Adjustment.StartupCpu.class, name, Optional.empty());
        Adjustable.Headroom room = workload.quotaLeft(ResourceRequirements.CPU)
                .min(new Adjustable.Headroom(
                        adjustments.allocatable().cpuMillis().orElse(asked.millis()) - ownMillis,
                        "the node has no more"));
        long millis = ownMillis + Math.min(room.amount(), asked.millis() - ownMillis);
        Optional<String> refusal =
                millis <= ownMillis ? Optional.of(room.bound()) : workload.ruleAgainst(name, new Amounts(millis, 0));
        refusal.ifPresentOrElse(
                why -> adjustments.refuse(
                        workload,
                        Adjustment.StartupCpu.class,
                        name,
                        AdjustmentAnnotations.STARTUP_CPU + " cannot raise the cpu limit of " + name + ": " + why),
                () -> adjustments.put(
                        workload,
                        new Adjustment.StartupCpu(name, attempt, millis),
                        Optional.of(
                                millis < asked.millis() ? ", which is all that the node and its quota allow" : "")));
    }

    @Override
    public Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now) {
        List<Moment> ends = new ArrayList<>();
        asking.forEach((workload, asked) -> asked.startupCpu().ifPresent(startup -> {
            adjustments.requireLimitBelow(
                    workload, AdjustmentAnnotations.STARTUP_CPU, ResourceRequirements.CPU, startup.millis());
            workload.parts()
                    .forEach(part -> follow(workload, part, startup, now).ifPresent(ends::add));
        }));
        return ends.stream().reduce(Moment::earlier);
    }

    /** Returns when the raise ends at the latest. */
    private Optional<Moment> follow(
            Adjustable workload, Adjustable.Part part, AdjustmentAnnotations.StartupCpu startup, Moment now) {
        Optional<Moment> end = part.run().map(it -> it.startedAt().plus(startup.longest()));
        boolean late = end.filter(at -> !now.isBefore(at)).isPresent();
        if (!workload.isStartedByCglet() && part.run().isPresent() && !late) {
            begin(adjustments, workload, part, part.run().get().attempt(), startup);
        }
        Optional<Adjustment.StartupCpu> boost = Adjustments.find(workload, Adjustment.StartupCpu.class, part.name());
        if (boost.isEmpty()) {
            return Optional.empty();
        }
        boolean ready = part.run().filter(Adjustable.Run::ready).isPresent();
        boolean over = part.run().isEmpty() && part.starts() > boost.get().attempt();
        if (!ready && !over && !late) {
            return end;
        }
        String why = ready ? "it is ready" : "it has run for " + GoDuration.format(startup.longest());
        adjustments.drop(
                workload,
                Adjustment.StartupCpu.class,
                part.name(),
                Optional.of(AdjustmentAnnotations.STARTUP_CPU + " gives " + part.name()
                                + " its own cpu limit again, since " + why)
                        .filter(any -> !over));
        return Optional.empty();
    }
}
