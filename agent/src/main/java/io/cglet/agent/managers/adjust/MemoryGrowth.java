package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.policy.adjust.MemoryCeiling;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** {@code cglet/memory-ceiling}. With no agent the limit stays as it is, and kills as any limit does. */
final class MemoryGrowth implements Adjuster {
    /** A cache that sits at the limit has the kernel report a hundred times a second. */
    private static final Duration LEAST_INTERVAL = Duration.ofMillis(100);

    /** For use that falls, of which the kernel tells nothing. */
    private static final Duration POLL = Duration.ofSeconds(5);

    private record Key(PodEntry pod, String container, int attempt) {}

    /** One run that is watched. */
    private static final class Watched {
        final AtomicBoolean reported = new AtomicBoolean(true);
        final MemoryCeiling ceiling;
        Watch watch = () -> {};
        Moment restUntil;
        Optional<Moment> pollAt = Optional.empty();

        Watched(Moment now) {
            ceiling = new MemoryCeiling(now);
            restUntil = now;
        }

        Optional<Moment> dueAt() {
            return reported.get() ? Optional.of(restUntil) : pollAt;
        }
    }

    private final Adjustments adjustments;
    private final Map<Key, Watched> runs = new HashMap<>();

    MemoryGrowth(Adjustments adjustments) {
        this.adjustments = adjustments;
    }

    @Override
    public Optional<Moment> sync(Map<PodEntry, AdjustmentAnnotations> pods, Moment now) {
        Set<Key> running = new HashSet<>();
        pods.forEach((pod, asked) -> asked.memoryCeilingBytes().ifPresent(mostBytes -> {
            for (ContainerPlan plan : pod.plan().containers()) {
                if (plan.limits().memoryBytes() > 0 && plan.limits().memoryBytes() < mostBytes) {
                    follow(pod, plan, mostBytes, now).ifPresent(running::add);
                }
            }
        }));
        runs.keySet().stream()
                .filter(key -> !running.contains(key))
                .toList()
                .forEach(key -> Objects.requireNonNull(runs.remove(key)).watch.close());
        return runs.values().stream().flatMap(it -> it.dueAt().stream()).reduce(Moment::earlier);
    }

    private Optional<Key> follow(PodEntry pod, ContainerPlan plan, long mostBytes, Moment now) {
        String name = plan.name();
        Optional<Key> key = pod.instance(name).map(run -> new Key(pod, name, run.attempt()));
        Optional<Adjustment.MemoryLimit> raised = Adjustments.find(pod, Adjustment.MemoryLimit.class, name);
        if (raised.filter(it -> key.filter(run -> run.attempt() == it.attempt()).isEmpty())
                .isPresent()) {
            adjustments.drop(pod, Adjustment.MemoryLimit.class, name, Optional.empty());
        }
        if (key.isEmpty()
                || (!runs.containsKey(key.get()) && !adjustments.deps.cgroups().exists(pod.cgroupOf(name)))) {
            // The next run has it from its first instruction.
            adjustments.put(pod, new Adjustment.MemoryHigh(name), Optional.empty());
            return Optional.empty();
        }
        Watched run = runs.computeIfAbsent(key.get(), any -> watch(pod.cgroupOf(name), now));
        // An edit of the pod drops its adjustments.
        boolean bare = raised.isEmpty()
                && Adjustments.find(pod, Adjustment.MemoryHigh.class, name).isEmpty()
                && run.pollAt.isEmpty();
        if (bare || run.dueAt().filter(at -> !now.isBefore(at)).isPresent()) {
            run.reported.set(false);
            run.restUntil = now.plus(LEAST_INTERVAL);
            adjustments
                    .meter
                    .activity(pod.cgroupOf(name), List.of())
                    .ifPresent(it ->
                            check(key.get(), run, it.heldBytes(), plan.limits().memoryBytes(), mostBytes, now));
            boolean plain = Adjustments.find(pod, Adjustment.MemoryLimit.class, name)
                            .isEmpty()
                    && Adjustments.find(pod, Adjustment.MemoryHigh.class, name).isPresent();
            run.pollAt = Optional.of(now.plus(POLL)).filter(any -> !plain);
        }
        return key;
    }

    private Watched watch(CgroupPath cgroup, Moment now) {
        Watched run = new Watched(now);
        run.watch = Io.get(() -> adjustments.deps.cgroups().watchShortage(cgroup, () -> {
            if (!run.reported.getAndSet(true)) {
                adjustments.deps.loop().execute(() -> {});
            }
        }));
        return run;
    }

    private void check(Key key, Watched run, long heldBytes, long ownBytes, long mostBytes, Moment now) {
        PodEntry pod = key.pod();
        String name = key.container();
        long limitBytes = Adjustments.find(pod, Adjustment.MemoryLimit.class, name)
                .map(Adjustment.MemoryLimit::bytes)
                .orElse(ownBytes);
        long wanted = run.ceiling.next(limitBytes, heldBytes, ownBytes, mostBytes, now);
        long nextBytes = wanted > limitBytes ? granted(pod, name, limitBytes, wanted) : wanted;
        String holds = ", since it holds " + (heldBytes >> 20) + "Mi";
        if (nextBytes <= ownBytes) {
            adjustments.drop(
                    pod,
                    Adjustment.MemoryLimit.class,
                    name,
                    Optional.of(AdjustmentAnnotations.MEMORY_CEILING + " gives " + name + " its own memory limit again"
                            + holds));
        } else {
            adjustments.put(pod, new Adjustment.MemoryLimit(name, key.attempt(), nextBytes), Optional.of(holds));
        }
        // Where no raise can follow, it has to reach its limit and be killed, and not crawl toward it.
        if (nextBytes < mostBytes && !MemoryCeiling.isNear(heldBytes, nextBytes)) {
            adjustments.put(pod, new Adjustment.MemoryHigh(name), Optional.empty());
        } else {
            adjustments.drop(pod, Adjustment.MemoryHigh.class, name, Optional.empty());
        }
    }

    private long granted(PodEntry pod, String name, long limitBytes, long wantedBytes) {
        NodeInfo node = adjustments.store.totals().node();
        long inQuota = node.quotas().leftForLimits(pod.pod(), ResourceRequirements.MEMORY);
        long bytes = limitBytes + Math.min(wantedBytes - limitBytes, Math.min(inQuota, node.spareMemoryBytes()));
        Optional<String> refusal = bytes <= limitBytes
                ? Optional.of(
                        inQuota <= 0
                                ? "its namespace's quota of limits.memory is used up"
                                : "pods have requested the rest of the node's allocatable memory")
                : adjustments.ruleAgainst(pod, name, new Amounts(0, bytes));
        refusal.ifPresent(why -> adjustments.refuse(
                pod,
                Adjustment.MemoryHigh.class,
                name,
                AdjustmentAnnotations.MEMORY_CEILING + " cannot raise the memory limit of " + name + ": " + why));
        return refusal.isPresent() ? limitBytes : bytes;
    }
}
