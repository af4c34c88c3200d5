package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.eviction.Alarm;
import io.cglet.agent.policy.eviction.Attribution;
import io.cglet.agent.policy.eviction.EvictionMessage;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** Evicts one pod that is a cause when a threshold is met, waits for the effect, and then decides again. */
final class Evictor {
    private static final Duration WHILE_WAITING = Duration.ofMillis(50);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);
    /** A process stuck in the kernel must not keep the node from saving itself. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private record Victim(PodEntry entry, boolean killed, Moment givesUpAt) {}

    private final Surroundings world;
    private final PodTable table;
    private final Disruptions disruptions;
    private final PressureWatch watch;
    private final StorageGuard storage;
    private final Map<Alarm, Shortage> byAlarm = new HashMap<>();
    private final Shortage stall;
    private final AtomicBoolean prodded = new AtomicBoolean();
    private Optional<Victim> victim = Optional.empty();
    private Optional<Watch> shortages = Optional.empty();
    private boolean removingFiles;
    private Moment nextAt;
    private Moment earliestProd;

    Evictor(Surroundings world, PodTable table, Disruptions disruptions) {
        this.world = world;
        this.table = table;
        this.disruptions = disruptions;
        this.watch = new PressureWatch(world, table);
        this.storage = new StorageGuard(world, table, disruptions);
        this.stall = shortage(EvictionSignal.MEMORY, new CgroupSurvey(world, table, EvictionSignal.MEMORY, true));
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
                    measureAfresh();
                });
        if (removingFiles != disruptions.isRemovingFiles()) {
            removingFiles = !removingFiles;
            measureAfresh();
        }
        Moment next = watch.look(now);
        byAlarm.keySet().retainAll(watch.alarms());
        watch.alarms().stream()
                .filter(this::canJudge)
                .forEach(alarm -> shortageOf(alarm).follow(alarm.margin(), now));
        watch.stallMargin().ifPresent(margin -> stall.follow(margin, now));
        List<Alarm> due = watch.due().stream().filter(this::canJudge).toList();
        if (victim.isPresent()) {
            hurry(victim.get(), due, now);
        } else if (due.stream().noneMatch(alarm -> relieve(alarm, now))) {
            watch.stallCause().ifPresent(cause -> relieveStall(cause, now));
        }
        return victim.isPresent() || removingFiles ? Moment.earlier(next, now.plus(WHILE_WAITING)) : next;
    }

    private void measureAfresh() {
        watch.lookAgain();
        byAlarm.values().forEach(Shortage::evictionEnded);
        stall.evictionEnded();
    }

    /** A disk is about to have more room while an evicted pod's files are being removed. */
    private boolean canJudge(Alarm alarm) {
        return !(removingFiles && alarm.isAboutDisk());
    }

    private Shortage shortageOf(Alarm alarm) {
        EvictionSignal signal = alarm.rule().signal();
        return byAlarm.computeIfAbsent(
                alarm,
                it -> shortage(
                        signal,
                        it.isAboutDisk()
                                ? new DiskSurvey(world, table, signal)
                                : new CgroupSurvey(world, table, signal, false)));
    }

    private Shortage shortage(EvictionSignal signal, UsageSurvey survey) {
        return new Shortage(world, table, signal, survey, () -> {
            watch.lookAgain();
            nextAt = world.clock().now();
        });
    }

    static PodUse useOf(PodEntry entry, long requested, long freed, long staying) {
        return new PodUse(
                entry.state.key(),
                entry.state.pod().spec().priority(),
                entry.state.pod().spec().isCritical(),
                entry.isEvictable(),
                requested,
                freed,
                staying);
    }

    /** A hard threshold does not wait out the grace that a soft one gave, unless it is a disk's, which can hold for months. */
    private void hurry(Victim waited, List<Alarm> due, Moment now) {
        if (!waited.killed() && due.stream().anyMatch(alarm -> alarm.rule().isHard() && !alarm.isAboutDisk())) {
            disruptions.kill(waited.entry(), now);
            victim = Optional.of(new Victim(waited.entry(), true, now.plus(PATIENCE)));
        }
    }

    /** Says whether a pod went. */
    private boolean relieve(Alarm alarm, Moment now) {
        Shortage shortage = shortageOf(alarm);
        shortage.choose(alarm.margin())
                .ifPresent(choice -> evict(
                        choice,
                        alarm.rule().signal(),
                        alarm.describe(),
                        alarm.rule().isHard(),
                        now));
        if (victim.isEmpty()) {
            shortage.report(alarm.describe(), now);
        }
        return victim.isPresent();
    }

    private void relieveStall(String cause, Moment now) {
        watch.stallMargin()
                .flatMap(stall::choose)
                .ifPresent(choice -> evict(choice, EvictionSignal.MEMORY, cause, true, now));
        if (victim.isEmpty()) {
            stall.report(cause, now);
        } else {
            watch.evictedForStall(now);
        }
    }

    private void evict(Attribution.Choice choice, EvictionSignal signal, String cause, boolean hard, Moment now) {
        table.find(choice.victim().pod()).filter(PodEntry::isEvictable).ifPresent(entry -> {
            Duration grace = Collections.min(List.of(
                    table.policy.config().eviction().maxPodGrace(),
                    entry.state.pod().spec().terminationGracePeriod()));
            String message = EvictionMessage.opening(signal) + cause + ". " + choice.explanation();
            entry.losesLogs |= NodeCondition.of(signal) == NodeCondition.DISK_PRESSURE;
            disruptions.evict(entry, Ending.Cause.EVICTED, message, hard ? Optional.empty() : Optional.of(grace), now);
            disruptions.noteUse(entry, choice.victim());
            victim = Optional.of(new Victim(entry, hard, now.plus(hard ? PATIENCE : PATIENCE.plus(grace))));
        });
    }
}
