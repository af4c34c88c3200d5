package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.adjust.MemoryCeiling;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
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

    private record Key(Adjustable workload, String part, int attempt) {}

    /** One run that is watched. */
    private static final class Watched {
        final AtomicBoolean reported = new AtomicBoolean(true);
        final MemoryCeiling ceiling;
        Watch watch = () -> {};

        /** Its own limit and its ceiling, as last checked. */
        List<Long> bounds = List.of();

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
    public Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now) {
        Set<Key> running = new HashSet<>();
        asking.forEach((workload, asked) -> asked.memoryCeilingBytes().ifPresent(mostBytes -> {
            for (Adjustable.Part part : workload.parts()) {
                if (part.limits().memoryBytes() > 0 && part.limits().memoryBytes() < mostBytes) {
                    follow(workload, part, mostBytes, now).ifPresent(running::add);
                } else {
                    // An edit or a resize may have taken its limit to the ceiling.
                    adjustments.drop(workload, Adjustment.MemoryLimit.class, part.name(), Optional.empty());
                    adjustments.drop(workload, Adjustment.MemoryHigh.class, part.name(), Optional.empty());
                }
            }
            adjustments.requireLimitBelow(
                    workload, AdjustmentAnnotations.MEMORY_CEILING, ResourceRequirements.MEMORY, mostBytes);
        }));
        runs.keySet().stream()
                .filter(key -> !running.contains(key))
                .toList()
                .forEach(key -> Objects.requireNonNull(runs.remove(key)).watch.close());
        return runs.values().stream().flatMap(it -> it.dueAt().stream()).reduce(Moment::earlier);
    }

    private Optional<Key> follow(Adjustable workload, Adjustable.Part part, long mostBytes, Moment now) {
        String name = part.name();
        Optional<Key> key = part.run().map(run -> new Key(workload, name, run.attempt()));
        Optional<Adjustment.MemoryLimit> raised = Adjustments.find(workload, Adjustment.MemoryLimit.class, name);
        if (raised.filter(it -> key.filter(run -> run.attempt() == it.attempt()).isEmpty())
                .isPresent()) {
            adjustments.drop(workload, Adjustment.MemoryLimit.class, name, Optional.empty());
        }
        if (key.isEmpty()
                || (!runs.containsKey(key.get()) && !workload.cgroups().exists(part.cgroup()))) {
            // The next run has it from its first instruction.
            adjustments.put(workload, new Adjustment.MemoryHigh(name), Optional.empty());
            return Optional.empty();
        }
        Watched run = runs.computeIfAbsent(key.get(), any -> watch(workload.cgroups(), part.cgroup(), now));
        List<Long> bounds = List.of(part.limits().memoryBytes(), mostBytes);
        boolean bare = raised.isEmpty()
                && Adjustments.find(workload, Adjustment.MemoryHigh.class, name).isEmpty()
                && run.pollAt.isEmpty();
        if (bare
                || !bounds.equals(run.bounds)
                || run.dueAt().filter(at -> !now.isBefore(at)).isPresent()) {
            run.bounds = bounds;
            run.reported.set(false);
            run.restUntil = now.plus(LEAST_INTERVAL);
            adjustments
                    .meter
                    .activity(part.cgroup(), List.of())
                    .ifPresent(it ->
                            check(key.get(), run, it.heldBytes(), part.limits().memoryBytes(), mostBytes, now));
            boolean plain = Adjustments.find(workload, Adjustment.MemoryLimit.class, name)
                            .isEmpty()
                    && Adjustments.find(workload, Adjustment.MemoryHigh.class, name)
                            .isPresent();
            run.pollAt = Optional.of(now.plus(POLL)).filter(any -> !plain);
        }
        return key;
    }

    private Watched watch(Cgroups cgroups, CgroupPath cgroup, Moment now) {
        Watched run = new Watched(now);
        run.watch = Io.get(() -> cgroups.watchShortage(cgroup, () -> {
            if (!run.reported.getAndSet(true)) {
                adjustments.context.loop().execute(() -> {});
            }
        }));
        return run;
    }

    private void check(Key key, Watched run, long heldBytes, long ownBytes, long mostBytes, Moment now) {
        Adjustable workload = key.workload();
        String name = key.part();
        long limitBytes = Adjustments.find(workload, Adjustment.MemoryLimit.class, name)
                .map(it -> Math.max(ownBytes, Math.min(mostBytes, it.bytes())))
                .orElse(ownBytes);
        long wanted = run.ceiling.next(limitBytes, heldBytes, ownBytes, mostBytes, now);
        long nextBytes = wanted > limitBytes ? granted(workload, name, limitBytes, wanted) : wanted;
        String holds = ", since it holds " + (heldBytes >> 20) + "Mi";
        if (nextBytes <= ownBytes) {
            adjustments.drop(
                    workload,
                    Adjustment.MemoryLimit.class,
                    name,
                    Optional.of(AdjustmentAnnotations.MEMORY_CEILING + " gives " + name + " its own memory limit again"
                            + holds));
        } else {
            adjustments.put(workload, new Adjustment.MemoryLimit(name, key.attempt(), nextBytes), Optional.of(holds));
        }
        // Where no raise can follow, it has to reach its limit and be killed, and not crawl toward it.
        if (nextBytes < mostBytes && !MemoryCeiling.isNear(heldBytes, nextBytes)) {
            adjustments.put(workload, new Adjustment.MemoryHigh(name), Optional.empty());
        } else {
            adjustments.drop(workload, Adjustment.MemoryHigh.class, name, Optional.empty());
        }
    }

    private long granted(Adjustable workload, String name, long limitBytes, long wantedBytes) {
        Adjustable.Headroom room =
                workload.quotaLeft(ResourceRequirements.MEMORY).min(adjustments.spareMemory());
        long bytes = limitBytes + Math.min(wantedBytes - limitBytes, room.amount());
        Optional<String> refusal =
                bytes <= limitBytes ? Optional.of(room.bound()) : workload.ruleAgainst(name, new Amounts(0, bytes));
        refusal.ifPresent(why -> adjustments.refuse(
                workload,
                Adjustment.MemoryHigh.class,
                name,
                AdjustmentAnnotations.MEMORY_CEILING + " cannot raise the memory limit of " + name + ": " + why));
        return refusal.isPresent() ? limitBytes : bytes;
    }
}
