package io.cglet.agent.managers.cgroup;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.HeldTarget;
import io.cglet.agent.policy.resources.TargetLayers;
import io.cglet.agent.policy.resources.TargetPlan;
import io.cglet.agent.policy.targets.Target;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** The present run of each policy's target, with the adjustments that have been made to it. */
final class TargetRuns {
    /**
     * An edit of the policy makes a new one.
     *
     * @param answered whether the loop has looked at it yet
     */
    record Run(long id, ResourcePolicy policy, Moment startedAt, TargetLayers layers, boolean answered) {
        /** Until it has its {@code memory.high}, nothing would hold it while its limit is raised. So it has its ceiling. */
        TargetLayers raising(Target target, AdjustmentAnnotations asked) {
            List<Adjustment> all = new ArrayList<>(layers.adjustments());
            if (!answered && all.stream().noneMatch(Adjustment.MemoryLimit.class::isInstance)) {
                asked.memoryCeilingBytes()
                        .ifPresent(most -> all.add(new Adjustment.MemoryLimit(target.name(), 0, most)));
            }
            return new TargetLayers(all);
        }

        HeldTarget held(Target target, TargetPlan plan, ForeignCgroup outer) {
            Set<Setting> offLimits = EnumSet.allOf(Setting.class);
            offLimits.removeAll(outer.available());
            offLimits.addAll(plan.kubelets().reasons().keySet());
            return new HeldTarget(
                    id,
                    target,
                    policy,
                    startedAt,
                    Objects.requireNonNull(plan.cgroups().get(target.cgroup())),
                    outer.ownersValues(),
                    offLimits,
                    plan.adjustmentsOf(policy),
                    layers.adjustments());
        }

        /** For one of its cgroups. A throttle on the outermost covers the others. */
        ForeignCgroup.Adjusting adjusting(HeldTarget target, CgroupPath cgroup) {
            if (layers.adjustments().isEmpty()) {
                return ForeignCgroup.Adjusting.NONE;
            }
            boolean throttles =
                    layers.hasThrottles() && cgroup.equals(target.target().cgroup());
            return new ForeignCgroup.Adjusting(
                    Optional.of(new TargetRecord.Adjusted(versionOf(policy), layers.adjustments())),
                    planned -> throttles ? layers.throttled(planned, target.owners(), target.offLimits()) : planned,
                    target.asked().memoryCeilingBytes().orElse(0));
        }
    }

    private final TargetFinder finder;
    private final Map<CgroupPath, Run> runs = new HashMap<>();

    /** Those whose records an earlier agent wrote, and whose runs may still go on. */
    private final Set<CgroupPath> recovered = new HashSet<>();

    private long lastId;

    TargetRuns(TargetFinder finder) {
        this.finder = finder;
    }

    void noteRecovered(CgroupPath cgroup) {
        recovered.add(cgroup);
    }

    /** A new run keeps only the sizes of the one before. */
    Run of(CgroupPath cgroup, ResourcePolicy policy, Optional<TargetRecord> record, Moment now) {
        Run known = runs.get(cgroup);
        if (known != null && known.policy().equals(policy)) {
            return known;
        }
        boolean goesOn = recovered.remove(cgroup) || known != null;
        List<Adjustment> inherited = recorded(policy, record).adjustments().stream()
                .filter(it -> goesOn || it instanceof Adjustment.Resize)
                .toList();
        // Only a boost needs to know, and it takes a reading of each process.
        Moment startedAt = policy.adjustments()
                .startupCpu()
                .flatMap(any -> finder.oldestStart(cgroup))
                .map(afterBoot -> now.plus(afterBoot.minusMillis(now.bootMillis())))
                .orElse(now);
        Run run = new Run(++lastId, policy, startedAt, new TargetLayers(inherited), false);
        runs.put(cgroup, run);
        return run;
    }

    /** What still holds of a record under this version of the policy. */
    static TargetLayers recorded(ResourcePolicy policy, Optional<TargetRecord> record) {
        return new TargetLayers(record.flatMap(TargetRecord::adjusted).stream()
                .flatMap(it -> (it.madeUnder().equals(versionOf(policy))
                                ? it.adjustments()
                                : Adjustment.afterEdit(it.adjustments(), policy.adjustments()))
                        .stream())
                .filter(it -> !(it instanceof Adjustment.Throttle))
                .toList());
    }

    private static String versionOf(ResourcePolicy policy) {
        Map<String, String> asked = new TreeMap<>(policy.annotations());
        asked.keySet().retainAll(AdjustmentAnnotations.KEYS);
        return asked + " " + new TreeMap<>(policy.resources().requests()) + " "
                + new TreeMap<>(policy.resources().limits());
    }

    /** Those for a run that has ended are dropped. */
    void adjust(long id, List<Adjustment> adjustments) {
        runs.replaceAll((cgroup, run) ->
                run.id() == id ? new Run(id, run.policy(), run.startedAt(), new TargetLayers(adjustments), true) : run);
    }

    void end(Predicate<CgroupPath> hasEnded) {
        runs.keySet().removeIf(hasEnded);
    }
}
