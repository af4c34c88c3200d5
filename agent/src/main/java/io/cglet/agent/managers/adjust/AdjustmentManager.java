package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Adjusts the values of the workloads that ask for it. Nothing is loaded, read or started before one asks. */
public final class AdjustmentManager implements NodeMonitor {
    private static final Duration IDLE = Duration.ofHours(1);
    private static final Duration RETRY = Duration.ofSeconds(10);

    /**
     * All that it touches besides the workloads.
     *
     * @param loop runs a task on the thread that calls the manager, and a pass after it
     * @param slow for work that may block
     */
    public record Context(
            Clock clock,
            Executor loop,
            Executor slow,
            EventLog events,
            Meter meter,
            Failsafe failsafe,
            Supplier<NodeConfig> config,
            Supplier<NodeResources> capacity) {}

    private final Context context;
    private final List<Adjustables> kinds;
    private final Adjustments adjustments;
    private final Map<String, Optional<String>> lacks = new HashMap<>();
    private List<Adjuster> adjusters = List.of();
    private boolean armDue;
    private Optional<Moment> throttleAgainAt = Optional.empty();

    public AdjustmentManager(Context context, List<Adjustables> kinds) {
        this.context = context;
        this.kinds = kinds;
        this.adjustments = new Adjustments(context, kinds);
    }

    /** What a plan cannot know, by annotation. The kernel is asked once for each. */
    private Map<String, String> lacksOfKernel(AdjustmentAnnotations asked) {
        Map<String, String> found = new TreeMap<>();
        for (String key : List.of(AdjustmentAnnotations.PROTECT, AdjustmentAnnotations.RECLAIM)) {
            boolean reclaim = key.equals(AdjustmentAnnotations.RECLAIM);
            if (reclaim ? asked.reclaim() : !asked.protect().isEmpty()) {
                lacks.computeIfAbsent(key, any -> lackOfKernel(reclaim))
                        .ifPresent(why -> found.put(key, key + ": " + why));
            }
        }
        return found;
    }

    private Optional<String> lackOfKernel(boolean reclaim) {
        if (!context.meter().reportsStalls()) {
            return Optional.of("this kernel reports no stalls; boot it with psi=1");
        }
        return Optional.of("it needs Linux 5.19 or later")
                .filter(any -> reclaim && !context.meter().canReclaim());
    }

    /** What it asks for, without what the kernel cannot do. */
    private AdjustmentAnnotations honoured(Adjustable workload) {
        AdjustmentAnnotations asked = workload.asked();
        Map<String, String> refused = lacksOfKernel(asked);
        refused.forEach((key, why) -> adjustments.refuse(workload, Adjustment.class, key, why));
        return new AdjustmentAnnotations(
                asked.startupCpu(),
                asked.memoryCeilingBytes(),
                asked.autosize(),
                refused.containsKey(AdjustmentAnnotations.PROTECT) ? Set.of() : asked.protect(),
                asked.reclaim() && !refused.containsKey(AdjustmentAnnotations.RECLAIM));
    }

    /** Call it before each start of a container. Says why that must not start, if it must not. */
    Optional<String> prepare(Adjustable pod, String container) {
        AdjustmentAnnotations asked = pod.asked();
        Optional<String> lack = lacksOfKernel(asked).values().stream().findFirst();
        if (lack.isEmpty() && asked.startupCpu().isPresent()) {
            pod.part(container)
                    .ifPresent(part -> StartupBoost.begin(
                            adjustments,
                            pod,
                            part,
                            part.starts(),
                            asked.startupCpu().get()));
        }
        return lack;
    }

    @Override
    public Moment sync(Moment now) {
        Map<Adjustable, AdjustmentAnnotations> asking = new LinkedHashMap<>();
        kinds.forEach(kind -> kind.asking().forEach(workload -> asking.put(workload, honoured(workload))));
        if (adjusters.isEmpty() && asking.isEmpty()) {
            return now.plus(IDLE);
        }
        reconfigure(); // an earlier agent may have left adjustments, and its targets are found later than its pods
        if (adjusters.isEmpty()) {
            adjusters = List.of(
                    new StartupBoost(adjustments),
                    new MemoryGrowth(adjustments),
                    new Autosizer(adjustments),
                    new Protection(adjustments),
                    new ColdMemory(adjustments));
        }
        throttleAgainAt = throttleAgainAt.filter(now::isBefore);
        adjustments.noThrottles = adjustments.noThrottles.filter(any -> throttleAgainAt.isPresent());
        adjustments.forgetGone();
        Moment next = now.plus(IDLE);
        for (Adjuster adjuster : adjusters) {
            try {
                next = Moment.earlier(next, adjuster.sync(asking, now).orElse(next));
            } catch (RuntimeException e) {
                adjustments.failure("Cannot adjust: ", e);
                next = Moment.earlier(next, now.plus(RETRY));
            }
        }
        arm(now);
        kinds.forEach(Adjustables::commit);
        return Moment.earlier(next, throttleAgainAt.orElse(next));
    }

    /** Before any throttle is written. */
    private void arm(Moment now) {
        kinds.forEach(kind -> armDue |= kind.takeUndosChanged());
        if (!armDue) {
            return;
        }
        armDue = false;
        try {
            context.failsafe()
                    .arm(
                            kinds.stream()
                                    .flatMap(kind -> kind.undos().stream())
                                    .toList(),
                            () -> context.loop().execute(() -> armDue = true));
        } catch (IOException e) {
            adjustments.noThrottles = Optional.of("Nothing could undo that if the agent died: " + Failures.describe(e));
            throttleAgainAt = Optional.of(now.plus(RETRY));
            keepOnly(it -> !(it instanceof Adjustment.Throttle));
        }
    }

    @Override
    public void reconfigure() {
        if (adjustments.onlyReports()) {
            keepOnly(any -> false);
        }
    }

    private void keepOnly(Predicate<Adjustment> kept) {
        kinds.stream()
                .flatMap(Adjustables::all)
                .filter(it -> !it.adjustments().isEmpty())
                .toList()
                .forEach(it ->
                        it.setAdjustments(it.adjustments().stream().filter(kept).toList()));
    }
}
