package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.policy.adjust.Activity;
import io.cglet.agent.policy.adjust.ReclaimPace;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.LongConsumer;

/** {@code cglet/reclaim}. It sets no limit, so with no agent there is nothing to undo. */
final class ColdMemory implements Adjuster {
    private static final long WORTH_AN_EVENT_BYTES = 2 << 20;

    private record Key(Adjustable workload, String part, int attempt, CgroupPath cgroup) {}

    /** One run, and its present series of steps. */
    private static final class Series {
        final ReclaimPace pace;
        Moment dueAt;
        Optional<Activity> reading = Optional.empty();
        Moment readAt;
        boolean busy;
        boolean lastFreed = true;
        long freedBytes;

        Series(Moment startedAt) {
            pace = new ReclaimPace(startedAt);
            dueAt = pace.nextAt();
            readAt = startedAt;
        }
    }

    private final Adjustments adjustments;
    private final Map<Key, Series> runs = new HashMap<>();

    ColdMemory(Adjustments adjustments) {
        this.adjustments = adjustments;
    }

    @Override
    public Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now) {
        Set<Key> running = new HashSet<>();
        asking.forEach((workload, asked) -> {
            for (Adjustable.Part part : asked.reclaim() ? workload.parts() : List.<Adjustable.Part>of()) {
                if (adjustments.context.capacity().get().hardware().swap().value() > 0 && workload.isSwapOurs()) {
                    adjustments.put(workload, new Adjustment.Swap(part.name()), Optional.of(""));
                }
                part.run()
                        .ifPresentOrElse(
                                run -> {
                                    Key key = new Key(workload, part.name(), run.attempt(), part.cgroup());
                                    running.add(key);
                                    advance(key, runs.computeIfAbsent(key, any -> new Series(run.startedAt())), now);
                                },
                                () -> adjustments.drop(
                                        workload, Adjustment.Reclaimed.class, part.name(), Optional.empty()));
            }
        });
        runs.keySet().retainAll(running);
        return runs.values().stream().filter(it -> !it.busy).map(it -> it.dueAt).reduce(Moment::earlier);
    }

    private void advance(Key key, Series series, Moment now) {
        if (series.busy || now.isBefore(series.dueAt)) {
            return;
        }
        CgroupPath cgroup = key.cgroup();
        Optional<Activity> before = series.reading;
        Duration elapsed = now.since(series.readAt);
        series.dueAt = now.plus(ReclaimPace.INTERVAL);
        series.reading = adjustments.meter.activity(cgroup, List.of());
        series.readAt = now;
        if (before.isEmpty() || series.reading.isEmpty()) {
            return;
        }
        ReclaimPace.Step step =
                series.pace.step(series.reading.get().minus(before.get(), elapsed), series.lastFreed, now);
        series.dueAt = series.pace.nextAt();
        series.lastFreed = !adjustments.onlyReports() || step.endsRound();
        if (step.endsRound()) {
            end(key, series, Math.min(series.freedBytes, step.bytes()));
        } else if (!adjustments.onlyReports()) {
            if (step.bytes() > 0) {
                take(key, series, cgroup, step.bytes());
            }
        } else {
            adjustments.report(
                    key.workload(),
                    Adjustment.Reclaimed.class,
                    key.part(),
                    AdjustmentAnnotations.RECLAIM + " takes memory from " + key.part() + " until that stalls it");
        }
    }

    private void take(Key key, Series series, CgroupPath cgroup, long bytes) {
        series.busy = true;
        Callable<Long> work = () -> {
            long before = usedBytes(cgroup);
            key.workload().cgroups().reclaimCold(cgroup, new Bytes(bytes));
            return Math.max(0, Math.min(bytes, before - usedBytes(cgroup)));
        };
        LongConsumer done = freed -> {
            series.busy = false;
            series.freedBytes += freed;
            series.lastFreed = freed >= bytes / 4;
        };
        adjustments.inBackground(work, done::accept, failure -> {
            done.accept(0);
            adjustments.refuse(
                    key.workload(),
                    Adjustment.Reclaimed.class,
                    key.part(),
                    AdjustmentAnnotations.RECLAIM + " cannot reclaim: " + Failures.describeAny(failure));
        });
    }

    private long usedBytes(CgroupPath cgroup) {
        return adjustments
                .meter
                .activity(cgroup, List.of())
                .map(it -> it.heldBytes() + it.cacheBytes())
                .orElse(0L);
    }

    private void end(Key key, Series series, long gainedBytes) {
        long usedBytes =
                series.reading.map(it -> it.heldBytes() + it.cacheBytes()).orElse(0L);
        if (gainedBytes >= Math.max(WORTH_AN_EVENT_BYTES, usedBytes / 20)) {
            long earlier = Adjustments.find(key.workload(), Adjustment.Reclaimed.class, key.part())
                    .map(Adjustment.Reclaimed::bytes)
                    .orElse(0L);
            adjustments.put(
                    key.workload(),
                    new Adjustment.Reclaimed(key.part(), earlier + gainedBytes),
                    Optional.of(", which now uses " + (usedBytes >> 20) + "Mi"));
        }
        series.freedBytes = 0;
        series.reading = Optional.empty();
    }
}
