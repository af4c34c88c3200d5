package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.cgroupfs.time.Moment;
import java.util.stream.Stream;

/** Decides what a pod needs next. A pure function of its state, what was observed, and the time. */
public final class PodPlanner {
    private final PodState pod;
    private final PodSpec spec;
    private final Observed observed;
    private final BackOffTiming timing;
    private final Plan.Draft plan;

    private PodPlanner(PodState pod, Observed observed, BackOffTiming nodeTiming, Moment now) {
        this.pod = pod;
        this.spec = pod.pod().spec();
        this.observed = observed;
        this.timing = pod.backOffTiming(nodeTiming);
        this.plan = new Plan.Draft(now);
    }

    public static Plan plan(PodState pod, Observed observed, BackOffTiming nodeTiming, Moment now) {
        PodPlanner planner = new PodPlanner(pod, observed, nodeTiming, now);
        planner.planPod();
        return planner.plan.build();
    }

    private void planPod() {
        boolean windingDown = PodPhases.isWindingDown(pod);
        if (!windingDown && planFailure()) {
            return;
        }
        for (String name : observed.containerCgroups()) {
            if (pod.instance(name).isEmpty()) {
                plan.add(Step.Kind.CLEAR, name);
            }
        }
        pod.containers().forEach((name, container) -> {
            if (container.instance().isPresent()) {
                new InstancePlanner(pod, name, observed, plan).plan(windingDown);
            } else if (spec.container(name).isEmpty()
                    && !observed.containerCgroups().contains(name)) {
                plan.add(Step.Kind.DROP, name);
            }
        });
        if (!windingDown && pod.allocation().isPresent()) {
            pod.ephemeralContainers().forEach(this::planStart);
        }
        if (windingDown) {
            planRemoval();
        } else if (pod.isInitialized()) {
            planRunning();
        } else if (pod.allocation().isPresent()) {
            planInitialization();
        }
    }

    private boolean planFailure() {
        boolean overdue = spec.activeDeadline()
                .flatMap(allowed -> pod.allocation().map(it -> Termination.deadline(it.startedAt(), allowed)))
                .filter(plan::isDue)
                .isPresent();
        if (overdue) {
            plan.add(Step.Kind.FAIL_BY_DEADLINE);
        }
        return overdue;
    }

    private void planRemoval() {
        if (pod.hasInstances() || !observed.containerCgroups().isEmpty()) {
            return;
        }
        if (observed.hasSandbox()) {
            plan.add(Step.Kind.STOP_SANDBOX);
        } else if (observed.hasCgroup()) {
            plan.add(Step.Kind.REMOVE_POD_CGROUP);
        } else if (pod.isRemoved()) {
            plan.add(Step.Kind.FORGET_POD);
        } else if (pod.isTerminating(Termination.Cause.RECREATED)) {
            plan.add(Step.Kind.RECREATE);
        }
    }

    private void planInitialization() {
        if (PodChanges.hasInstanceToReplace(pod.containers())) {
            return;
        }
        for (Container init : spec.initContainers()) {
            if (!PodPhases.hasPassed(pod, init)) {
                planStart(init);
                return;
            }
        }
        plan.add(Step.Kind.MARK_INITIALIZED);
    }

    private void planRunning() {
        spec.initContainers().stream().filter(Container::isSidecar).forEach(this::planStart);
        boolean hookAhead = false;
        for (Container app : spec.containers()) {
            // As with the kubelet, a postStart hook holds back the first start of the containers listed after it.
            if (!hookAhead || pod.container(app.name()).starts() > 0) {
                planStart(app);
            }
            hookAhead |= app.lifecycle().postStart().isPresent() && isBeforeEndOfFirstHook(app);
        }
    }

    private boolean isBeforeEndOfFirstHook(Container app) {
        Instance.Stage stage = pod.instance(app.name()).map(Instance::stage).orElse(Instance.Stage.LAUNCHING);
        return pod.container(app.name()).lastExit().isEmpty() && stage.compareTo(Instance.Stage.HOOK_RUNNING) <= 0;
    }

    private void planStart(Container container) {
        String name = container.name();
        ContainerState state = pod.container(name);
        // Waiting for the old cgroup to go is what rules out two copies.
        if (state.instance().isPresent()
                || observed.containerCgroups().contains(name)
                || observed.preparing().contains(name)
                || !PodPhases.runsAgain(pod, container)) {
            return;
        }
        Stream<Moment> retryAt = Stream.ofNullable(observed.retryAt().get(name));
        if (Stream.concat(state.restartAt(timing).stream(), retryAt).allMatch(plan::isDue)) {
            plan.add(Step.Kind.START, name);
        }
    }
}
