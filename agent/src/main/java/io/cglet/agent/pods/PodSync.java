package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.Observed;
import io.cglet.agent.policy.lifecycle.Plan;
import io.cglet.agent.policy.lifecycle.PodPlanner;
import io.cglet.agent.policy.lifecycle.ProbeKind;
import io.cglet.agent.policy.lifecycle.Step;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.status.PodConditions;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Syncs one pod: observes, plans, applies the steps and saves the state. */
final class PodSync {
    private static final Logger LOG = LoggerFactory.getLogger(PodSync.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(10);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(5);

    private final Dependencies deps;
    private final PodStore store;
    private final Services services;
    private final SandboxSteps sandboxes;
    private final StartSteps starts;
    private final StopSteps stops;
    private final HealthSteps health;
    private final Recreation recreation;
    private final Set<String> unsaved = new HashSet<>();

    PodSync(
            Dependencies deps,
            PodStore store,
            Services services,
            SandboxSteps sandboxes,
            StopSteps stops,
            Recreation recreation) {
        this.deps = deps;
        this.store = store;
        this.services = services;
        this.sandboxes = sandboxes;
        this.starts = new StartSteps(deps, store, sandboxes);
        this.stops = stops;
        this.health = new HealthSteps(deps, store);
        this.recreation = recreation;
    }

    /** Whatever goes wrong with one pod, a bug included, is that pod's trouble alone and is tried again. */
    void syncPod(PodEntry entry) {
        long start = System.nanoTime();
        String operation = entry.synced ? "sync" : "create";
        Moment now = deps.now();
        if (!deps.attempt(entry.subject(), () -> sync(entry, now)) && store.contains(entry)) {
            store.queue.schedule(entry, Optional.of(now.plus(LONGEST_RETRY)));
        }
        deps.measurements().observeSince(Measure.POD_SYNC, start, operation);
    }

    private void sync(PodEntry entry, Moment now) {
        entry.synced = true;
        List<Optional<Moment>> wakeUps = new ArrayList<>();
        boolean kept = deps.attempt(entry.subject(), () -> {
            entry.actions.collect(now);
            recreation.followQosClass(entry, now);
            sandboxes.sync(entry);
            entry.cgroups().sync(now);
        });
        boolean applied = attempt(entry, () -> {
            Plan plan = PodPlanner.plan(
                    entry.state(), observe(entry), store.config().backOff(), now);
            wakeUps.add(plan.wakeAt());
            return applyAll(entry, plan.steps(), now);
        });
        if (!store.contains(entry)) {
            unsaved.remove(entry.uid());
            return;
        }
        boolean done = kept && applied;
        Duration longer = entry.retryDelay.multipliedBy(2).plus(FIRST_RETRY);
        entry.retryDelay = done ? Duration.ZERO : Collections.min(List.of(longer, LONGEST_RETRY));
        if (!done) {
            wakeUps.add(Optional.of(now.plus(entry.retryDelay)));
        }
        if (!save(entry, now)) {
            wakeUps.add(Optional.of(now.plus(LONGEST_RETRY)));
        }
        store.reindex(entry);
        wakeUps.add(entry.cgroups().nextSync());
        wakeUps.add(entry.actions.nextLimit());
        wakeUps.add(entry.state().pausedUntil());
        // Work that failed is still due, and would otherwise be tried again without a pause.
        Stream<Moment> times = wakeUps.stream().flatMap(Optional::stream).filter(at -> done || now.isBefore(at));
        store.queue.schedule(entry, times.reduce(Moment::earlier));
    }

    /** False if the work failed, or said that it has to be done again. */
    private boolean attempt(PodEntry entry, Io.Supplier<Boolean> work) {
        try {
            return work.get();
        } catch (IOException | RuntimeException e) {
            entry.failure("", e);
            return false;
        }
    }

    private Observed observe(PodEntry entry) throws IOException {
        List<CgroupPath> children = deps.cgroups().children(entry.cgroup());
        Set<String> containerCgroups = new TreeSet<>(entry.state().containers().keySet());
        entry.pod().spec().withEphemeral().forEach(spec -> containerCgroups.add(spec.name()));
        containerCgroups.removeIf(name -> !children.contains(entry.cgroupOf(name)));
        Set<String> preparing = new HashSet<>(entry.preparations.keySet());
        preparing.removeIf(
                name -> !Objects.requireNonNull(entry.preparations.get(name)).isUnderWay());
        Map<String, Moment> retryAt = new HashMap<>();
        entry.startProblems.forEach((name, problem) -> retryAt.put(name, problem.retryAt()));
        boolean hasCgroup = entry.cgroups().exists();
        return new Observed(hasCgroup, sandboxes.needsStop(entry), preparing, containerCgroups, retryAt, entry.probes);
    }

    /** False if a step has to be tried again later. The others do not wait for it. */
    private boolean applyAll(PodEntry entry, List<Step> steps, Moment now) {
        boolean all = true;
        for (Step step : steps) {
            if (!waitsForServices(entry, step, now) && attempt(entry, () -> apply(entry, step, now))) {
                store.wake(entry);
            } else {
                all = false;
            }
        }
        return all;
    }

    /** No stop waits beyond its grace period, and an eviction does not wait at all. */
    private boolean waitsForServices(PodEntry entry, Step step, Moment now) {
        return switch (step.kind()) {
            case START -> services.holdsBackStart(entry);
            case RUN_PRE_STOP, SIGNAL ->
                !entry.state().isTerminating(Termination.Cause.EVICTED)
                        && !entry.graceCutShort
                        && entry.instance(step.container())
                                .flatMap(Instance::stop)
                                .filter(stop -> now.isBefore(stop.deadline()))
                                .isPresent()
                        && services.holdsBackStop(entry);
            default -> false;
        };
    }

    private boolean apply(PodEntry entry, Step step, Moment now) throws IOException {
        String name = step.container();
        LOG.debug("Sync of {}: {}", entry.subject(name), step.kind());
        switch (step.kind()) {
            case START -> starts.start(entry, name, now);
            case RUN_POST_START -> health.runPostStart(entry, step, now);
            case PROBE_STARTUP -> health.probe(entry, step, ProbeKind.STARTUP, now);
            case PROBE_LIVENESS -> health.probe(entry, step, ProbeKind.LIVENESS, now);
            case PROBE_READINESS -> health.probe(entry, step, ProbeKind.READINESS, now);
            case BEGIN_STOP -> {
                return stops.beginStop(entry, name, now);
            }
            case RUN_PRE_STOP -> health.runPreStop(entry, step, now);
            case SIGNAL -> stops.signal(entry, name, now);
            case KILL -> stops.kill(entry, name, now);
            case DROP -> stops.dropContainer(entry, name);
            case MARK_INITIALIZED -> store.update(entry, state -> state.withInitialized(true));
            case FAIL_BY_DEADLINE -> fail(entry, Termination.Cause.DEADLINE_EXCEEDED, now);
            case FORGET_POD -> stops.forgetPod(entry);
            case RECREATE -> store.update(entry, state -> state.withTermination(Optional.empty()));
            case CLEAR -> {
                return entry.cgroups().remove(entry.cgroupOf(name));
            }
            case STOP_SANDBOX -> {
                return sandboxes.stop(entry);
            }
            case REMOVE_POD_CGROUP -> {
                return entry.cgroups().remove(entry.cgroup());
            }
        }
        return true;
    }

    private void fail(PodEntry entry, Termination.Cause cause, Moment now) {
        store.update(entry, state -> state.terminated(cause, now));
        Optional<Termination> termination = entry.state().termination();
        termination.flatMap(Termination::failure).ifPresent(why -> entry.warning(why.reason(), why.message()));
    }

    /** False if the disk would not take it. The pod goes on regardless. */
    boolean save(PodEntry entry, Moment now) {
        store.update(entry, state -> state.withPausedUntil(state.pausedUntil().filter(now::isBefore)));
        Optional<StatusReason> trouble = entry.cgroups().trouble();
        store.update(entry, state -> PodConditions.withTransitions(state, entry.hasSandbox(), trouble, now));
        if (entry.saved.equals(Optional.of(entry.state()))) {
            return true;
        }
        try {
            deps.checkpoints().save(new PodCheckpoints.Stored(deps.clock().bootId(), entry.state()));
            entry.saved = Optional.of(entry.state());
            unsaved.remove(entry.uid());
            return true;
        } catch (IOException e) {
            if (unsaved.isEmpty()) {
                String message = "Cannot save the state of pods, and will keep trying; limits still hold: ";
                deps.warning("StateNotSaved", message + Failures.describe(e));
            }
            unsaved.add(entry.uid());
            return false;
        }
    }
}
