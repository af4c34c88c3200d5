package io.cglet.agent.reconcile;

import io.cglet.agent.api.GoDuration;
import io.cglet.agent.api.ResourceRequirements;
import io.cglet.agent.config.Eviction;
import io.cglet.agent.eviction.Alarm;
import io.cglet.agent.eviction.MemoryUse;
import io.cglet.agent.eviction.NodeCondition;
import io.cglet.agent.eviction.Ranking;
import io.cglet.agent.lifecycle.Ending;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToLongFunction;

/** Evicts one pod when a threshold is met, waits for the effect, and then decides again. */
final class Evictor {
    private static final Duration WHILE_WAITING = Duration.ofMillis(50);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);
    /** A process stuck in the kernel must not keep the node from saving itself. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private record Victim(PodEntry entry, boolean killed, Moment givesUpAt) {}

    /** The level that an eviction for memory should at least lead to. */
    private record Hope(Alarm alarm, long availableBytes) {}

    private final Surroundings world;
    private final PodTable table;
    private final Disruptions disruptions;
    private final PressureWatch watch;
    private final StorageGuard storage;
    private final AtomicBoolean prodded = new AtomicBoolean();
    private Optional<Victim> victim = Optional.empty();
    private Optional<Watch> shortages = Optional.empty();
    private Optional<Hope> hope = Optional.empty();
    /** Whether memory has been seen to outlast its pod, as a file in /dev/shm does, in this spell of pressure. */
    private boolean memoryStays;

    private Moment nextAt;
    private Moment earliestProd;

    Evictor(Surroundings world, PodTable table, Disruptions disruptions) {
        this.world = world;
        this.table = table;
        this.disruptions = disruptions;
        this.watch = new PressureWatch(world, table);
        this.storage = new StorageGuard(world, table, disruptions, () -> {
            watch.lookAgain();
            nextAt = world.clock().now();
        });
        this.earliestProd = world.clock().now();
        this.nextAt = earliestProd;
        watch.configure();
    }

    void reconfigure() {
        watch.configure();
        nextAt = world.clock().now();
    }

    /** Has the kernel tell of a shortage that comes faster than the looks allow for. Call it once the root has limits. */
    void listen() {
        if (shortages.isEmpty() && watch.watchesMemory()) {
            try {
                shortages = Optional.of(world.cgroups()
                        .watchShortage(world.subtree().root(), () -> {
                            if (!prodded.getAndSet(true)) {
                                world.loop().execute(() -> {});
                            }
                        }));
            } catch (KernelException e) {
                shortages = Optional.of(() -> {}); // the looks go on
            }
        }
    }

    /** Returns when to be called again. */
    Moment look(Moment now) {
        if (!now.isBefore(earliestProd) && prodded.getAndSet(false)) {
            earliestProd = now.plus(WHILE_WAITING);
            watch.lookAgain();
            nextAt = now;
        }
        if (!now.isBefore(nextAt)) {
            try {
                nextAt = measureAndAct(now);
            } catch (UncheckedIOException e) {
                world.events()
                        .warning(
                                world.events().node(),
                                "FailedSync",
                                "Cannot measure the node: " + Failures.describe(e));
                nextAt = now.plus(AFTER_FAILURE);
            }
        }
        return prodded.get() ? Moment.earlier(nextAt, earliestProd) : nextAt;
    }

    /** Call it after the pods' turns, in which one may have got a limit. Returns when to be called again. */
    Optional<Moment> checkStorageLimits(Moment now) {
        return storage.checkLimits(now);
    }

    private Moment measureAndAct(Moment now) {
        victim.filter(it -> disruptions.isGone(it.entry()) || !now.isBefore(it.givesUpAt()))
                .ifPresent(over -> {
                    if (disruptions.isGone(over.entry())) {
                        disruptions.dropLogsIfAsked(over.entry());
                    }
                    victim = Optional.empty();
                    watch.lookAgain();
                });
        Moment next = watch.look(now);
        List<Alarm> due = watch.due();
        if (due.stream().noneMatch(Evictor::isAboutDisk)) {
            storage.pressureEnded();
        }
        if (victim.isEmpty()) {
            memoryStays |= hope.filter(it -> it.alarm().level().available() < it.availableBytes())
                    .isPresent();
            memoryStays &= due.stream().anyMatch(Evictor::isAboutMemory);
            hope = Optional.empty();
        }
        if (victim.isPresent()) {
            hurry(victim.get(), due, now);
        } else if (due.stream().noneMatch(alarm -> relieve(alarm, now))) {
            watch.takeStall(now).ifPresent(rule -> relieveStall(rule, now));
        }
        return victim.isPresent() ? Moment.earlier(next, now.plus(WHILE_WAITING)) : next;
    }

    private static boolean isAboutDisk(Alarm alarm) {
        return NodeCondition.of(alarm.rule().signal()) == NodeCondition.DISK_PRESSURE;
    }

    private static boolean isAboutMemory(Alarm alarm) {
        return NodeCondition.of(alarm.rule().signal()) == NodeCondition.MEMORY_PRESSURE;
    }

    /** A hard threshold does not wait out the grace that a soft one gave, unless it is a disk's, which can hold for months. */
    private void hurry(Victim waited, List<Alarm> due, Moment now) {
        if (!waited.killed() && due.stream().anyMatch(alarm -> alarm.rule().isHard() && !isAboutDisk(alarm))) {
            disruptions.kill(waited.entry(), now);
            victim = Optional.of(new Victim(waited.entry(), true, now.plus(PATIENCE)));
        }
    }

    /** Says whether a pod went. */
    private boolean relieve(Alarm alarm, Moment now) {
        Ranking ranking = switch (NodeCondition.of(alarm.rule().signal())) {
            case DISK_PRESSURE -> storage.ranking(alarm, now);
            case PID_PRESSURE ->
                rank("pids", entry -> world.sensors().pods().tasks(entry.cgroup).orElse(0), entry -> 0);
            default -> memoryStays ? byMemory().aboveTheirRequests() : byMemory();
        };
        Optional<PodEntry> evicted =
                evict(ranking, alarm.describe(), alarm.rule().isHard(), now);
        evicted.filter(entry -> isAboutDisk(alarm)).ifPresent(storage::evicted);
        hope = ranking.victim()
                .filter(any -> isAboutMemory(alarm))
                .map(it -> new Hope(alarm, alarm.level().available() + it.used() / 2));
        return evicted.isPresent();
    }

    private void relieveStall(Eviction.Stall rule, Moment now) {
        String cause = "All work stalled on memory for more than " + rule.percent() + "% of "
                + GoDuration.format(rule.lasting());
        evict(byMemory(), cause, true, now);
    }

    private Ranking byMemory() {
        return rank(
                ResourceRequirements.MEMORY,
                entry -> MemoryUse.of(world.sensors().pods(), entry.cgroup, 0)
                        .map(use -> use.workingSetBytes() - use.activeCacheBytes())
                        .orElse(0L),
                entry -> entry.plan.requests().memoryBytes());
    }

    private Ranking rank(String resource, ToLongFunction<PodEntry> used, ToLongFunction<PodEntry> requested) {
        return new Ranking(
                resource,
                table.all().stream()
                        .filter(entry -> entry.isEvictable() && !entry.runs.isEmpty())
                        .map(entry -> entry.asCandidate(used.applyAsLong(entry), requested.applyAsLong(entry)))
                        .toList());
    }

    private Optional<PodEntry> evict(Ranking ranking, String cause, boolean hard, Moment now) {
        Optional<PodEntry> chosen = ranking.victim().flatMap(it -> table.find(it.pod()));
        chosen.ifPresent(entry -> {
            Duration grace = Collections.min(List.of(
                    table.policy.config().eviction().maxPodGrace(),
                    entry.state.pod().spec().terminationGracePeriod()));
            String message =
                    "The node was low on resource: " + ranking.resource() + ". " + cause + ". " + ranking.explain();
            disruptions.evict(entry, Ending.Cause.EVICTED, message, hard ? Optional.empty() : Optional.of(grace), now);
            victim = Optional.of(new Victim(entry, hard, now.plus(hard ? PATIENCE : PATIENCE.plus(grace))));
        });
        return chosen;
    }
}
