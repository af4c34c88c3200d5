package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.policy.lifecycle.Observed;
import io.cglet.agent.policy.lifecycle.Plan;
import io.cglet.agent.policy.lifecycle.PodPlanner;
import io.cglet.agent.policy.lifecycle.ProbeKind;
import io.cglet.agent.policy.lifecycle.Step;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.status.PodConditions;
import io.cglet.agent.runtime.ImageRuntime;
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

/** One pod's turn: observe, plan, apply, save. */
final class PodSync {
    private static final Duration FIRST_STALL = Duration.ofMillis(10);
    private static final Duration LONGEST_STALL = Duration.ofSeconds(5);

    private final Dependencies deps;
    private final PodStore store;
    private final PodCgroupManager podCgroups;
    private final StartSteps starts;
    private final StopSteps stops;
    private final HealthSteps health;
    private final SandboxSteps sandboxes;
    private final Recreation recreation;
    private final Set<String> unsaved = new HashSet<>();

    PodSync(Dependencies deps, PodStore store, PodCgroupManager podCgroups, StartSteps starts, StopSteps stops) {
        this.deps = deps;
        this.store = store;
        this.podCgroups = podCgroups;
        this.starts = starts;
        this.stops = stops;
        this.health = new HealthSteps(deps, store);
        this.sandboxes = new SandboxSteps(deps, store);
        this.recreation = new Recreation(deps, store);
    }

    /** Whatever goes wrong with one pod, a bug included, is that pod's trouble alone and is tried again. */
    void run(PodEntry entry) {
        Moment now = deps.clock().now();
        if (!deps.attempt(entry.subject(), () -> sync(entry, now)) && store.contains(entry)) {
            store.sleep(entry, Optional.of(now.plus(LONGEST_STALL)));
        }
    }

    private void sync(PodEntry entry, Moment now) {
        List<Optional<Moment>> wakeUps = new ArrayList<>();
        boolean stalled = !deps.attempt(entry.subject(), () -> {
            entry.actions.collect(now);
            recreation.keepInItsTier(entry, now);
            sandboxes.keep(entry);
            podCgroups.keep(entry, now);
        });
        stalled |= !attempt(entry, () -> {
            Plan plan = PodPlanner.plan(
                    entry.state, observe(entry), store.policy.config().backOff(), now);
            wakeUps.add(plan.wakeAt());
            return applyAll(entry, plan.steps(), now);
        });
        if (!store.contains(entry)) {
            unsaved.remove(entry.state.uid());
            return;
        }
        entry.stall = stalled
                ? Collections.min(List.of(entry.stall.multipliedBy(2).plus(FIRST_STALL), LONGEST_STALL))
                : Duration.ZERO;
        if (stalled) {
            wakeUps.add(Optional.of(now.plus(entry.stall)));
        }
        if (!save(entry, now)) {
            wakeUps.add(Optional.of(now.plus(LONGEST_STALL)));
        }
        store.endTurn(entry);
        wakeUps.add(entry.kept.nextLook());
        wakeUps.add(entry.actions.nextLimit());
        wakeUps.add(entry.state.pausedUntil());
        // Work that failed is still due, and would otherwise be tried again without a pause.
        boolean pauses = stalled;
        store.sleep(
                entry,
                wakeUps.stream()
                        .flatMap(Optional::stream)
                        .filter(at -> !pauses || now.isBefore(at))
                        .reduce(Moment::earlier));
    }

    /** False if the work failed, or said that it has to be done again. */
    private boolean attempt(PodEntry entry, Io.Supplier<Boolean> work) {
        try {
            return work.get();
        } catch (IOException | RuntimeException e) {
            deps.report(entry.subject(), e);
            return false;
        }
    }

    private Observed observe(PodEntry entry) throws IOException {
        Set<String> containerCgroups = new TreeSet<>();
        List<CgroupPath> children = deps.cgroups().children(entry.cgroup);
        Optional<ImageRuntime> images = deps.runtimes().imagesFor(entry.state.pod());
        if (images.isEmpty()) {
            children.forEach(child -> containerCgroups.add(CgroupLayout.ownName(child)));
        } else {
            entry.state.containers().keySet().stream()
                    .filter(name -> children.contains(entry.cgroupOf(name)))
                    .forEach(containerCgroups::add);
        }
        Set<String> preparing = new HashSet<>(entry.preparations.keySet());
        preparing.removeIf(
                name -> !Objects.requireNonNull(entry.preparations.get(name)).isUnderWay());
        boolean hasSandbox = images.filter(it -> it.holds(entry.state.uid())).isPresent();
        Map<String, Moment> retryAt = new HashMap<>();
        entry.startProblems.forEach((name, problem) -> retryAt.put(name, problem.retryAt()));
        boolean hasCgroup = entry.kept.keeps(entry.cgroup) || deps.cgroups().exists(entry.cgroup);
        return new Observed(hasCgroup, hasSandbox, preparing, containerCgroups, retryAt, entry.probes);
    }

    /** False if a step has to be tried again later. The others do not wait for it. */
    private boolean applyAll(PodEntry entry, List<Step> steps, Moment now) {
        boolean all = true;
        for (Step step : steps) {
            if (attempt(entry, () -> apply(entry, step, now))) {
                store.wake(entry);
            } else {
                all = false;
            }
        }
        return all;
    }

    private boolean apply(PodEntry entry, Step step, Moment now) throws IOException {
        String name = step.container();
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
            case MARK_INITIALIZED -> entry.state = entry.state.withInitialized(true);
            case FAIL_BY_DEADLINE -> fail(entry, Termination.Cause.DEADLINE_EXCEEDED, now);
            case FAIL_BY_BACKOFF_LIMIT -> fail(entry, Termination.Cause.BACKOFF_LIMIT_EXCEEDED, now);
            case FORGET_POD -> stops.forgetPod(entry);
            case RECREATE -> recreation.resume(entry);
            case CLEAR -> {
                return stops.removeCgroup(entry, entry.cgroupOf(name));
            }
            case STOP_SANDBOX -> {
                return sandboxes.stop(entry);
            }
            case REMOVE_POD_CGROUP -> {
                return stops.removeCgroup(entry, entry.cgroup);
            }
        }
        return true;
    }

    private void fail(PodEntry entry, Termination.Cause cause, Moment now) {
        entry.state =
                entry.state.terminated(cause, now, entry.state.pod().spec().terminationGracePeriod());
        entry.state
                .termination()
                .flatMap(Termination::failure)
                .ifPresent(failure -> deps.events().warning(entry.subject(), failure.reason(), failure.message()));
    }

    /** False if the disk would not take it. The pod goes on regardless. */
    boolean save(PodEntry entry, Moment now) {
        if (entry.state.pausedUntil().isPresent() && !entry.state.isPaused(now)) {
            entry.state = entry.state.withPausedUntil(Optional.empty());
            entry.kept.lookBy(now);
        }
        entry.state = PodConditions.withTransitions(entry.state, entry.kept.worstTrouble(), now);
        if (entry.saved.equals(Optional.of(entry.state))) {
            return true;
        }
        try {
            deps.checkpoints().save(new PodCheckpoints.Stored(deps.clock().bootId(), entry.state));
            entry.saved = Optional.of(entry.state);
            unsaved.remove(entry.state.uid());
            return true;
        } catch (IOException e) {
            if (unsaved.isEmpty()) {
                deps.events()
                        .warning(
                                deps.events().node(),
                                "StateNotSaved",
                                "Cannot save the state of pods, and will keep trying; limits still hold: "
                                        + Failures.describe(e));
            }
            unsaved.add(entry.state.uid());
            return false;
        }
    }
}
