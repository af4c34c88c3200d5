package io.cglet.agent.managers.eviction;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.Eviction;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.Disruptions;
import io.cglet.agent.pods.NodeMonitor;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.eviction.Attribution;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.ThresholdState;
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
public final class EvictionManager implements NodeMonitor {
    private static final Duration WHILE_WAITING = Duration.ofMillis(50);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);
    /** A process stuck in the kernel must not keep the node from saving itself. */
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private record Victim(PodEntry entry, boolean killed, Moment givesUpAt) {}

    private final EvictionContext context;
    private final Dependencies deps;
    private final PodStore store;
    private final Disruptions disruptions;
    private final PressureMonitor monitor;
    private final StorageLimits storage;
    private final Map<ThresholdState, ShortageTracker> byThreshold = new HashMap<>();
    private final ShortageTracker stall;
    private final AtomicBoolean notified = new AtomicBoolean();
    private Optional<Victim> victim = Optional.empty();
    private Optional<Watch> shortages = Optional.empty();
    private boolean removingFiles;
    private boolean firstSync = true;
    private Moment nextAt;
    private Moment nextNoticeAt;

    public EvictionManager(EvictionContext context) {
        this.context = context;
        this.deps = context.deps();
        this.store = context.store();
        this.disruptions = context.disruptions();
        this.monitor = new PressureMonitor(context);
        this.storage = new StorageLimits(context);
        this.stall = shortage(EvictionSignal.MEMORY, new CgroupSurvey(context, EvictionSignal.MEMORY, true));
        this.nextNoticeAt = deps.now();
        this.nextAt = nextNoticeAt;
        monitor.configure();
    }

    @Override
    public void reconfigure() {
        monitor.configure();
        nextAt = deps.now();
    }

    /** Has the kernel tell of a shortage that comes faster than the checks allow for. */
    private void listen() {
        if (shortages.isEmpty() && monitor.watchesMemory()) {
            try {
                shortages =
                        Optional.of(deps.cgroups().watchShortage(deps.subtree().root(), () -> {
                            if (!notified.getAndSet(true)) {
                                deps.loop().execute(() -> {});
                            }
                        }));
            } catch (KernelException e) {
                shortages = Optional.of(() -> {}); // the checks go on
            }
        }
    }

    @Override
    public Moment sync(Moment now) {
        if (!firstSync) {
            listen(); // the root has had its limits since the first pass
        }
        firstSync = false;
        Moment next = checkThresholds(now);
        return Moment.earlier(next, storage.checkLimits(now).orElse(next));
    }

    private Moment checkThresholds(Moment now) {
        if (!now.isBefore(nextNoticeAt) && notified.getAndSet(false)) {
            nextNoticeAt = now.plus(WHILE_WAITING);
            monitor.checkAgain();
            nextAt = now;
        }
        if (!now.isBefore(nextAt)) {
            try {
                nextAt = measureAndAct(now);
            } catch (UncheckedIOException e) {
                deps.failure("Cannot measure the node: ", e);
                nextAt = now.plus(AFTER_FAILURE);
            }
        }
        return notified.get() ? Moment.earlier(nextAt, nextNoticeAt) : nextAt;
    }

    private Moment measureAndAct(Moment now) {
        victim.filter(it -> disruptions.isGone(it.entry()) || !now.isBefore(it.givesUpAt()))
                .ifPresent(over -> {
                    if (disruptions.isGone(over.entry())) {
                        disruptions.removeFilesIfEvictedForDisk(over.entry());
                    }
                    victim = Optional.empty();
                    measureAfresh();
                });
        if (removingFiles != disruptions.isRemovingFiles()) {
            removingFiles = !removingFiles;
            measureAfresh();
        }
        Moment next = monitor.check(now);
        byThreshold.keySet().retainAll(monitor.thresholds());
        monitor.thresholds().stream()
                .filter(this::canJudge)
                .forEach(state -> shortageOf(state).follow(state.margin(), now));
        monitor.stallMargin().ifPresent(margin -> stall.follow(margin, now));
        List<ThresholdState> due = monitor.due().stream().filter(this::canJudge).toList();
        if (victim.isPresent()) {
            hurry(victim.get(), due, now);
        } else if (due.stream().noneMatch(state -> relieve(state, now))) {
            monitor.stallCause().ifPresent(cause -> relieveStall(cause, now));
        }
        return victim.isPresent() || removingFiles ? Moment.earlier(next, now.plus(WHILE_WAITING)) : next;
    }

    private void measureAfresh() {
        monitor.checkAgain();
        byThreshold.values().forEach(ShortageTracker::evictionEnded);
        stall.evictionEnded();
    }

    /** A disk is about to have more free space while an evicted pod's files are being removed. */
    private boolean canJudge(ThresholdState state) {
        return !(removingFiles && state.isAboutDisk());
    }

    private ShortageTracker shortageOf(ThresholdState state) {
        EvictionSignal signal = state.rule().signal();
        return byThreshold.computeIfAbsent(
                state,
                it -> shortage(
                        signal,
                        it.isAboutDisk() ? new DiskSurvey(context, signal) : new CgroupSurvey(context, signal, false)));
    }

    private ShortageTracker shortage(EvictionSignal signal, UsageSurvey survey) {
        return new ShortageTracker(deps, store, signal, survey, () -> {
            monitor.checkAgain();
            nextAt = deps.now();
        });
    }

    static PodUse useOf(PodEntry entry, long requested, long freed, long staying) {
        PodSpec spec = entry.pod().spec();
        return new PodUse(
                entry.state().key(),
                spec.priority(),
                entry.pod().isCritical(),
                entry.isEvictable(),
                requested,
                freed,
                staying);
    }

    /** A hard threshold does not wait out the grace that a soft one gave, unless it is a disk's, which can hold for months. */
    private void hurry(Victim waited, List<ThresholdState> due, Moment now) {
        if (!waited.killed() && due.stream().anyMatch(it -> it.rule().isHard() && !it.isAboutDisk())) {
            disruptions.kill(waited.entry(), now);
            victim = Optional.of(new Victim(waited.entry(), true, now.plus(TIMEOUT)));
        }
    }

    /** Says whether a pod went. */
    private boolean relieve(ThresholdState state, Moment now) {
        ShortageTracker shortage = shortageOf(state);
        Eviction.Rule rule = state.rule();
        shortage.choose(state.margin())
                .ifPresent(choice -> evict(choice, rule.signal(), state.describe(), rule.isHard(), now));
        if (victim.isEmpty()) {
            shortage.report(state.describe(), now);
        }
        return victim.isPresent();
    }

    private void relieveStall(String cause, Moment now) {
        monitor.stallMargin()
                .flatMap(stall::choose)
                .ifPresent(choice -> evict(choice, EvictionSignal.MEMORY, cause, true, now));
        if (victim.isEmpty()) {
            stall.report(cause, now);
        } else {
            monitor.evictedForStall(now);
        }
    }

    private void evict(Attribution.Choice choice, EvictionSignal signal, String cause, boolean hard, Moment now) {
        store.find(choice.victim().pod()).filter(PodEntry::isEvictable).ifPresent(entry -> {
            Duration grace = Collections.min(List.of(
                    store.config().eviction().maxPodGrace(), entry.pod().spec().terminationGracePeriod()));
            String message =
                    "The node was low on resource: " + signal.resource() + ". " + cause + ". " + choice.explanation();

            disruptions.evict(entry, Optional.of(signal), message, hard ? Optional.empty() : Optional.of(grace), now);
            disruptions.noteUse(entry, choice.victim());
            victim = Optional.of(new Victim(entry, hard, now.plus(hard ? TIMEOUT : TIMEOUT.plus(grace))));
        });
    }
}
