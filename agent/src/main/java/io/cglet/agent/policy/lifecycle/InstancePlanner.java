package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Probe;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;

/** The part of a pod's plan that concerns one running container: its hooks, its probes and its stop. */
final class InstancePlanner {
    /** The kubelet leaves this much between the stop signal and SIGKILL, even when a hook used up the grace. */
    private static final Duration LEAST_TIME_TO_STOP = Duration.ofSeconds(2);

    private static final Duration KILL_AGAIN_AFTER = Duration.ofSeconds(1);

    /** Probing at the instant of the start would count a failure against every program. */
    private static final Duration FIRST_PROBE_AFTER = Duration.ofSeconds(1);

    private final PodState pod;
    private final String name;
    private final Instance instance;
    private final Observed observed;
    private final Plan.Draft plan;

    InstancePlanner(PodState pod, String name, Observed observed, Plan.Draft plan) {
        this.pod = pod;
        this.name = name;
        this.instance = pod.instance(name).orElseThrow();
        this.observed = observed;
        this.plan = plan;
    }

    void plan(boolean podWindingDown) {
        if (instance.stage() == Instance.Stage.LAUNCHING) {
            return;
        }
        if (instance.stop().isPresent()) {
            planStop(instance.stop().get(), podWindingDown || !pod.isInitialized());
            if (instance.stage() == Instance.Stage.STARTED) {
                planProbe(ProbeKind.READINESS, Step.Kind.PROBE_READINESS);
            }
        } else if (podWindingDown || pod.container(name).restartRequested()) {
            plan.add(Step.Kind.BEGIN_STOP, name);
        } else {
            planHealth();
        }
    }

    private void planHealth() {
        switch (instance.stage()) {
            case HOOK_DUE -> plan.add(Step.Kind.RUN_POST_START, name);
            case AWAITING_STARTUP_PROBE -> planProbe(ProbeKind.STARTUP, Step.Kind.PROBE_STARTUP);
            case STARTED -> {
                planProbe(ProbeKind.LIVENESS, Step.Kind.PROBE_LIVENESS);
                planProbe(ProbeKind.READINESS, Step.Kind.PROBE_READINESS);
            }
            case LAUNCHING, HOOK_RUNNING -> {}
        }
    }

    private void planProbe(ProbeKind kind, Step.Kind step) {
        pod.specOfRunning(name).flatMap(kind::of).ifPresent(probe -> {
            ProbeRun last = observed.probes().get(new ProbeRun.Key(name, kind));
            boolean due = last == null
                    ? plan.isDue(instance.startedAt().plus(firstDelay(kind, probe)))
                    : !last.inFlight() && plan.isDue(last.lastStartedAt().plus(probe.period()));
            if (due) {
                plan.add(step, name);
            }
        });
    }

    private static Duration firstDelay(ProbeKind kind, Probe probe) {
        if (!probe.initialDelay().isZero()) {
            return probe.initialDelay();
        }
        return kind == ProbeKind.LIVENESS ? probe.period() : FIRST_PROBE_AFTER;
    }

    private void planStop(Stop stop, boolean inOrder) {
        Moment deadline = Moment.earlier(
                stop.deadline(), pod.termination().map(Termination::deadline).orElse(stop.deadline()));
        boolean due = switch (stop.stage()) {
            case HOOK_DUE -> true;
            case HOOK_RUNNING -> plan.isDue(deadline);
            case SIGNAL_DUE -> !inOrder || !hasDependantsStopping() || plan.isDue(deadline);
            case SIGNALLED -> plan.isDue(Moment.later(deadline, stop.since().plus(LEAST_TIME_TO_STOP)));
            case KILLED -> plan.isDue(stop.since().plus(KILL_AGAIN_AFTER));
        };
        if (due) {
            plan.add(stepAfter(stop.stage()), name);
        }
    }

    private static Step.Kind stepAfter(Stop.Stage stage) {
        return switch (stage) {
            case HOOK_DUE -> Step.Kind.RUN_PRE_STOP;
            case HOOK_RUNNING, SIGNAL_DUE -> Step.Kind.SIGNAL;
            case SIGNALLED, KILLED -> Step.Kind.KILL;
        };
    }

    /** A sidecar outlasts every container that started after it, so sidecars stop last and in reverse order. */
    private boolean hasDependantsStopping() {
        return pod.pod().spec().container(name).filter(Container::isSidecar).isPresent()
                && pod.pod().spec().allContainers().stream()
                        .dropWhile(container -> !container.name().equals(name))
                        .skip(1)
                        .flatMap(later -> pod.instance(later.name()).stream())
                        .anyMatch(later -> later.stop().isPresent());
    }
}
