package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.managers.volume.KeptVolumes;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.eviction.EvictionMessage;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Stops pods that their sources still want, for the node's sake or another pod's, and brings them back. */
final class Disruptions {
    private static final Duration WHILE_STOPPING = Duration.ofMillis(100);
    private static final Duration WHILE_WITHOUT_ROOM = Duration.ofSeconds(2);

    /** Under pressure, time for a pod that has returned to take its share before the next is judged. */
    private static final Duration BETWEEN_RETURNS = Duration.ofSeconds(5);

    private final Dependencies deps;
    private final PodStore store;
    private final StopSteps stops;
    private final Readmission readmission;
    private final Set<PodEntry> removingFiles = new HashSet<>();
    private Moment nextEvictedReturn;
    private boolean firstLook = true;

    Disruptions(Dependencies deps, PodStore store, StopSteps stops) {
        this.deps = deps;
        this.store = store;
        this.stops = stops;
        this.readmission = new Readmission(store);
        this.nextEvictedReturn = deps.clock().now();
    }

    void preempt(PodInfo victim, PodInfo newcomer, Moment now) {
        PodEntry entry = store.find(victim.pod().key()).orElseThrow();
        String message = "Preempted in order to admit pod " + newcomer.pod().key() + " of priority "
                + newcomer.priority() + "; this one has " + victim.priority();
        disrupt(entry, Termination.Cause.PREEMPTED, message, victim.pod().spec().terminationGracePeriod(), now);
    }

    /** Without a grace period it is killed before this returns. A pod that is ending for good keeps its cause. */
    void evict(PodEntry entry, Termination.Cause cause, String message, Optional<Duration> grace, Moment now) {
        if (grace.isEmpty()) {
            kill(entry, now);
        }
        disrupt(entry, cause, message, grace.orElse(Duration.ZERO), now);
    }

    /** What a pod had when it was evicted, which decides when there is room for it again. */
    void noteUse(PodEntry entry, PodUse use) {
        readmission.evicted(entry, use);
    }

    void kill(PodEntry entry, Moment now) {
        for (String name : entry.runs.keySet()) {
            entry.actions.cancel(step -> step.container().equals(name));
            entry.updateInstance(name, it -> it.withStop(new Stop(Stop.Stage.KILLED, now, now, false)));
            try {
                stops.killNow(entry, name);
            } catch (IOException e) {
                deps.events().warning(entry.subject(name), "FailedSync", Failures.describe(e));
            }
        }
        store.wake(entry);
    }

    private void disrupt(PodEntry entry, Termination.Cause cause, String message, Duration grace, Moment now) {
        Optional<Termination> before = entry.state.termination();
        // One that stops for an edit would otherwise start again at once.
        if (before.isEmpty() || entry.state.isTerminating(Termination.Cause.RECREATED)) {
            PodState next = Restarts.disrupted(entry.state, cause, message, now, grace, timing(entry));
            entry.state = next.withTermination(
                    next.termination().map(it -> it.by(before.orElse(it).deadline())));
        } else {
            entry.hurried = true;
            entry.state = entry.state.withTermination(
                    entry.state.termination().map(it -> it.by(Termination.deadline(now, grace))));
        }
        deps.events()
                .warning(entry.subject(), cause == Termination.Cause.PREEMPTED ? "Preempting" : "Evicted", message);
        store.wake(entry);
    }

    private BackOffTiming timing(PodEntry entry) {
        return entry.state.backOffTiming(store.policy.config().backOff());
    }

    boolean isGone(PodEntry entry) {
        return !entry.state.hasInstances() && !deps.cgroups().exists(entry.cgroup);
    }

    /** Puts back in the queue those whose time has come, and says when the next one's will. */
    Optional<Moment> bringBack(Moment now) {
        if (firstLook) {
            firstLook = false;
            // The last agent may have ended before it removed their files.
            store.all()
                    .forEach(entry -> entry.losesLogs |= entry.state
                            .termination()
                            .filter(Disruptions::isForDisk)
                            .isPresent());
        }
        readmission.forgetThoseNotWaiting();
        List<Moment> later = new ArrayList<>();
        for (PodEntry entry : store.unsettled()) {
            if (entry.state.termination().filter(Termination::isDisruption).isEmpty() || entry.state.hasInstances()) {
                continue;
            }
            if (!isGone(entry)) {
                later.add(now.plus(WHILE_STOPPING));
                continue;
            }
            dropLogsIfAsked(entry);
            if (entry.state.comesBack() && !entry.losesLogs) {
                bringBack(entry, now).ifPresent(later::add);
            }
        }
        return later.stream().reduce(Moment::earlier);
    }

    private static boolean isForDisk(Termination termination) {
        return termination.cause() == Termination.Cause.OVER_STORAGE_LIMIT
                || EvictionMessage.signalOf(termination)
                        .map(NodeCondition::of)
                        .equals(Optional.of(NodeCondition.DISK_PRESSURE));
    }

    private Optional<Moment> bringBack(PodEntry entry, Moment now) {
        Optional<StatusReason> statusReason = readmission.statusReason(entry, now);
        if (!statusReason.equals(entry.state.desired().statusReason())) {
            entry.state = entry.state.withDesired(entry.state.desired().blockedBy(statusReason));
            store.wake(entry);
        }
        if (statusReason.isPresent()) {
            return Optional.of(now.plus(WHILE_WITHOUT_ROOM));
        }
        boolean takesTurns = entry.state.isTerminating(Termination.Cause.EVICTED)
                && store.pressure.holding().stream().anyMatch(NodeCondition::isShortage);
        Moment at = Moment.later(Restarts.returnsAt(entry.state, timing(entry)), takesTurns ? nextEvictedReturn : now);
        if (now.isBefore(at)) {
            return Optional.of(at);
        }
        if (takesTurns) {
            nextEvictedReturn = now.plus(BETWEEN_RETURNS);
        }
        entry.state = Restarts.afresh(entry.state.withTermination(Optional.empty()));
        entry.startProblems.clear();
        entry.hurried = false;
        store.admissionDue = true;
        store.wake(entry);
        return Optional.empty();
    }

    /** For a pod that is gone. An emptyDir can take minutes to remove, so it is done off the loop. */
    void dropLogsIfAsked(PodEntry entry) {
        if (!entry.losesLogs || !removingFiles.add(entry)) {
            return;
        }
        ContainerRuntime runtime = deps.runtimes().of(entry.state.pod());
        String uid = entry.state.uid();
        // For a pod that still has volumes, forgetPod only begins their removal.
        CompletableFuture<Void> volumes = deps.runtimes()
                .imagesFor(entry.state.pod())
                .map(images -> Futures.submit(
                                deps.slow(), () -> images.podUids().contains(uid))
                        .thenCompose(known -> known
                                ? images.stop(uid, KeptVolumes.NONE)
                                : CompletableFuture.<Void>completedFuture(null)))
                .orElseGet(() -> CompletableFuture.completedFuture(null));
        deps.onLoop(
                volumes.thenCompose(done -> Futures.submit(deps.slow(), () -> {
                    runtime.forgetPod(uid);
                    return entry;
                })),
                this::filesRemoved,
                failure -> {
                    filesRemoved(entry);
                    deps.events()
                            .warning(
                                    entry.subject(),
                                    "FailedSync",
                                    "Cannot remove its files: " + Failures.describe(failure));
                });
    }

    private void filesRemoved(PodEntry entry) {
        removingFiles.remove(entry);
        entry.losesLogs = false;
        store.admissionDue = true;
    }

    boolean isRemovingFiles() {
        return !removingFiles.isEmpty();
    }
}
