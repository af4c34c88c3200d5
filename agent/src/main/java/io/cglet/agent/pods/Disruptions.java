package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Stops pods that their sources still want, for the node's sake or another pod's, and brings them back. */
public final class Disruptions {
    private static final Duration WHILE_STOPPING = Duration.ofMillis(100);
    private static final Duration WHILE_SHORT = Duration.ofSeconds(2);

    /** Under pressure, time for a pod that has returned to take its share before the next is judged. */
    private static final Duration BETWEEN_RETURNS = Duration.ofSeconds(5);

    private final Dependencies deps;
    private final PodStore store;
    private final Managers managers;
    private final Map<PodEntry, PodUse> atEviction = new HashMap<>();
    private final Set<PodEntry> removingFiles = new HashSet<>();
    private Moment nextEvictedReturn;
    private boolean firstCall = true;

    public Disruptions(Dependencies deps, PodStore store, Managers managers) {
        this.deps = deps;
        this.store = store;
        this.managers = managers;

        this.nextEvictedReturn = deps.now();
    }

    void preempt(PodInfo victim, PodInfo newcomer, Moment now) {
        PodEntry entry = store.find(victim.pod().key()).orElseThrow();
        String message = "Preempted in order to admit pod " + newcomer.pod().key() + " of priority "
                + newcomer.priority() + "; this one has " + victim.priority();
        Duration grace = victim.pod().spec().terminationGracePeriod();
        disrupt(entry, Termination.of(Termination.Cause.PREEMPTED, now, grace).because(message, Optional.empty()));
    }

    /** Without a grace period it is killed before this returns. A pod that is terminating for good keeps its cause. Without a signal, the pod has passed a storage limit of its own. */
    public void evict(
            PodEntry entry, Optional<EvictionSignal> signal, String message, Optional<Duration> grace, Moment now) {
        entry.losesFiles |= isDisk(signal);
        signal.ifPresent(it -> deps.measurements().count(Measure.EVICTIONS, it.toString()));
        if (grace.isEmpty()) {
            kill(entry, now);
        }
        Termination.Cause cause = signal.isPresent() ? Termination.Cause.EVICTED : Termination.Cause.OVER_STORAGE_LIMIT;
        disrupt(entry, Termination.of(cause, now, grace.orElse(Duration.ZERO)).because(message, signal));
    }

    /** What a pod had when it was evicted, which decides when it may return. */
    public void noteUse(PodEntry entry, PodUse use) {
        atEviction.put(entry, use);
    }

    public void kill(PodEntry entry, Moment now) {
        for (String name : entry.runs().keySet()) {
            entry.actions.cancel(step -> step.container().equals(name));
            store.updateInstance(entry, name, it -> it.withStop(new Stop(Stop.Stage.KILLED, now, now, false)));
        }
        new StopSteps(deps, store, managers).killAll(entry);
    }

    private void disrupt(PodEntry entry, Termination next) {
        Optional<Termination> before = entry.state().termination();
        Termination soonest = next.by(before.orElse(next).deadline());
        // One that stops for an edit would otherwise start again at once.
        if (before.isEmpty() || entry.state().isTerminating(Termination.Cause.RECREATED)) {
            store.update(entry, state -> Restarts.disrupted(state, soonest, timing(entry)));
        } else {
            entry.graceCutShort = true;
            store.update(entry, state -> state.withTermination(before.map(it -> it.by(next.deadline()))));
        }
        String reason = next.cause() == Termination.Cause.PREEMPTED ? "Preempting" : "Evicted";
        entry.warning(reason, next.message().orElse(""));
    }

    private BackOffTiming timing(PodEntry entry) {
        return entry.state().backOffTiming(store.config().backOff());
    }

    public boolean isGone(PodEntry entry) {
        return !entry.state().hasInstances() && !deps.cgroups().exists(entry.cgroup());
    }

    /** Puts back in the queue those whose time has come, and says when the next one's will. */
    Optional<Moment> bringBack(Moment now) {
        if (firstCall) {
            firstCall = false;
            // The last agent may have ended before it removed their files.
            store.all().forEach(entry -> entry.losesFiles |= isStoppedForDisk(entry.state()));
        }
        atEviction.keySet().removeIf(it -> !store.contains(it) || !it.state().comesBack());
        List<Moment> later = new ArrayList<>();
        for (PodEntry entry : store.unsettled()) {
            if (entry.state().termination().filter(Termination::isDisruption).isEmpty()
                    || entry.state().hasInstances()) {
                continue;
            }
            if (!isGone(entry)) {
                later.add(now.plus(WHILE_STOPPING));
                continue;
            }
            removeFilesIfEvictedForDisk(entry);
            if (entry.state().comesBack() && !entry.losesFiles) {
                bringBack(entry, now).ifPresent(later::add);
            }
        }
        return later.stream().reduce(Moment::earlier);
    }

    private static boolean isStoppedForDisk(PodState pod) {
        Optional<EvictionSignal> signal = pod.termination().flatMap(Termination::signal);
        return pod.isTerminating(Termination.Cause.OVER_STORAGE_LIMIT) || (signal.isPresent() && isDisk(signal));
    }

    private static boolean isDisk(Optional<EvictionSignal> signal) {
        return signal.map(NodeCondition::of).orElse(NodeCondition.DISK_PRESSURE) == NodeCondition.DISK_PRESSURE;
    }

    private Optional<Moment> bringBack(PodEntry entry, Moment now) {
        Optional<PodUse> had = Optional.ofNullable(atEviction.get(entry));
        Optional<StatusReason> statusReason = new Readmission(store, entry, had, now).statusReason();
        store.setBlocked(entry, statusReason);
        if (statusReason.isPresent()) {
            return Optional.of(now.plus(WHILE_SHORT));
        }
        boolean isPaced = entry.state().isTerminating(Termination.Cause.EVICTED)
                && store.pressure().holding().stream().anyMatch(NodeCondition::isShortage);
        Moment at = Moment.later(Restarts.returnsAt(entry.state(), timing(entry)), isPaced ? nextEvictedReturn : now);
        if (now.isBefore(at)) {
            return Optional.of(at);
        }
        if (isPaced) {
            nextEvictedReturn = now.plus(BETWEEN_RETURNS);
        }
        store.update(entry, state -> Restarts.afresh(state.withTermination(Optional.empty())));

        return Optional.empty();
    }

    /** For a pod that is gone. An emptyDir can take minutes to remove, so it is done off the loop. */
    public void removeFilesIfEvictedForDisk(PodEntry entry) {
        if (!entry.losesFiles || !removingFiles.add(entry)) {
            return;
        }
        ContainerRuntime runtime = deps.runtimeOf(entry);
        String uid = entry.uid();
        CompletableFuture<PodEntry> removal = managers.stop(runtime, uid, StopKind.FINAL)
                .thenCompose(done -> Futures.submit(deps.slow(), () -> {
                    runtime.forgetPod(uid);
                    return entry;
                }));
        deps.onLoop(removal, this::filesRemoved, failure -> {
            filesRemoved(entry);
            entry.failure("Cannot remove its files: ", failure);
        });
    }

    private void filesRemoved(PodEntry entry) {
        removingFiles.remove(entry);
        entry.losesFiles = false;
        store.admissionDue = true;
    }

    public boolean isRemovingFiles() {
        return !removingFiles.isEmpty();
    }
}
