package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Obstacle;
import io.cglet.agent.base.Waiting;
import io.cglet.agent.managers.volume.KeptVolumes;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.admission.Tenant;
import io.cglet.agent.policy.eviction.EvictionMessage;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Stop;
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

    private final Surroundings world;
    private final PodTable table;
    private final StopSteps stops;
    private final Readmission readmission;
    private final Set<PodEntry> removingFiles = new HashSet<>();
    private Moment nextEvictedReturn;
    private boolean firstLook = true;

    Disruptions(Surroundings world, PodTable table, StopSteps stops) {
        this.world = world;
        this.table = table;
        this.stops = stops;
        this.readmission = new Readmission(table);
        this.nextEvictedReturn = world.clock().now();
    }

    void preempt(Tenant victim, Tenant newcomer, Moment now) {
        PodEntry entry = table.find(victim.pod().key()).orElseThrow();
        String message = "Preempted in order to admit pod " + newcomer.pod().key() + " of priority "
                + newcomer.priority() + "; this one has " + victim.priority();
        disrupt(entry, Ending.Cause.PREEMPTED, message, victim.pod().spec().terminationGracePeriod(), now);
    }

    /** Without a grace period it is killed before this returns. A pod that is ending for good keeps its cause. */
    void evict(PodEntry entry, Ending.Cause cause, String message, Optional<Duration> grace, Moment now) {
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
                world.events().warning(entry.subject(name), "FailedSync", Failures.describe(e));
            }
        }
        table.wake(entry);
    }

    private void disrupt(PodEntry entry, Ending.Cause cause, String message, Duration grace, Moment now) {
        Optional<Ending> before = entry.state.ending();
        // One that stops for an edit would otherwise start again at once.
        if (before.isEmpty() || entry.state.isEnding(Ending.Cause.RECREATED)) {
            PodState next = Restarts.disrupted(entry.state, cause, message, now, grace, timing(entry));
            entry.state = next.withEnding(
                    next.ending().map(it -> it.by(before.orElse(it).deadline())));
        } else {
            entry.hurried = true;
            entry.state = entry.state.withEnding(entry.state.ending().map(it -> it.by(Ending.deadline(now, grace))));
        }
        world.events().warning(entry.subject(), cause == Ending.Cause.PREEMPTED ? "Preempting" : "Evicted", message);
        table.wake(entry);
    }

    private BackOffTiming timing(PodEntry entry) {
        return entry.state.backOffTiming(table.policy.config().backOff());
    }

    boolean isGone(PodEntry entry) {
        return !entry.state.hasInstances() && !world.cgroups().exists(entry.cgroup);
    }

    /** Puts back in the queue those whose time has come, and says when the next one's will. */
    Optional<Moment> bringBack(Moment now) {
        if (firstLook) {
            firstLook = false;
            // The last agent may have ended before it removed their files.
            table.all()
                    .forEach(entry -> entry.losesLogs |=
                            entry.state.ending().filter(Disruptions::isForDisk).isPresent());
        }
        readmission.forgetThoseNotWaiting();
        List<Moment> later = new ArrayList<>();
        for (PodEntry entry : table.unsettled()) {
            if (entry.state.ending().filter(Ending::isDisruption).isEmpty() || entry.state.hasInstances()) {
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

    private static boolean isForDisk(Ending ending) {
        return ending.cause() == Ending.Cause.OVER_STORAGE_LIMIT
                || EvictionMessage.signalOf(ending)
                        .map(NodeCondition::of)
                        .equals(Optional.of(NodeCondition.DISK_PRESSURE));
    }

    private Optional<Moment> bringBack(PodEntry entry, Moment now) {
        Optional<Obstacle> obstacle = readmission.obstacle(entry, now);
        if (!obstacle.equals(entry.state.wish().obstacle())) {
            entry.state = entry.state.withWish(entry.state.wish().blockedBy(obstacle));
            table.wake(entry);
        }
        if (obstacle.isPresent()) {
            return Optional.of(now.plus(WHILE_WITHOUT_ROOM));
        }
        boolean takesTurns = entry.state.isEnding(Ending.Cause.EVICTED)
                && table.pressure.holding().stream().anyMatch(NodeCondition::isShortage);
        Moment at = Moment.later(Restarts.returnsAt(entry.state, timing(entry)), takesTurns ? nextEvictedReturn : now);
        if (now.isBefore(at)) {
            return Optional.of(at);
        }
        if (takesTurns) {
            nextEvictedReturn = now.plus(BETWEEN_RETURNS);
        }
        entry.state = Restarts.afresh(entry.state.withEnding(Optional.empty()));
        entry.startProblems.clear();
        entry.hurried = false;
        table.roomChanged = true;
        table.wake(entry);
        return Optional.empty();
    }

    /** For a pod that is gone. An emptyDir can take minutes to remove, so it is done off the loop. */
    void dropLogsIfAsked(PodEntry entry) {
        if (!entry.losesLogs || !removingFiles.add(entry)) {
            return;
        }
        ContainerRuntime runtime = world.runtimes().of(entry.state.pod());
        String uid = entry.state.uid();
        // For a pod that still has volumes, forgetPod only begins their removal.
        CompletableFuture<Void> volumes = world.runtimes()
                .imagesFor(entry.state.pod())
                .map(images -> Waiting.submit(
                                world.slow(), () -> images.podUids().contains(uid))
                        .thenCompose(known -> known
                                ? images.stop(uid, KeptVolumes.NONE)
                                : CompletableFuture.<Void>completedFuture(null)))
                .orElseGet(() -> CompletableFuture.completedFuture(null));
        world.onLoop(
                volumes.thenCompose(done -> Waiting.submit(world.slow(), () -> {
                    runtime.forgetPod(uid);
                    return entry;
                })),
                this::filesRemoved,
                failure -> {
                    filesRemoved(entry);
                    world.events()
                            .warning(
                                    entry.subject(),
                                    "FailedSync",
                                    "Cannot remove its files: " + Failures.describe(failure));
                });
    }

    private void filesRemoved(PodEntry entry) {
        removingFiles.remove(entry);
        entry.losesLogs = false;
        table.roomChanged = true;
    }

    boolean isRemovingFiles() {
        return !removingFiles.isEmpty();
    }
}
