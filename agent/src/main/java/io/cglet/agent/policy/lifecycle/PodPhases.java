package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.RestartRule;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;

/** How far a pod has got, by Kubernetes' rules for restarts, init containers and phases. */
public final class PodPhases {
    public enum Phase {
        PENDING,
        RUNNING,
        SUCCEEDED,
        FAILED;

        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    private PodPhases() {}

    /** Whether a container that is not running has another run ahead of it, unless the pod winds down first. */
    public static boolean runsAgain(PodState pod, Container spec) {
        ContainerState state = pod.container(spec.name());
        if (spec.isEphemeral()) {
            return state.lastExit().isEmpty();
        }
        if (state.restartRequested() || state.lastExit().isEmpty() || spec.isSidecar() || restartsAll(pod, spec)) {
            return true;
        }
        Exit exit = state.lastExit().get();
        if (spec.role() == Container.Role.INIT && !exit.failed()) {
            return false;
        }
        return spec.actionAfter(exit.code()).isPresent()
                || switch (pod.pod().spec().restartPolicyOf(spec)) {
                    case ALWAYS -> true;
                    case ON_FAILURE -> exit.failed();
                    case NEVER -> false;
                };
    }

    /** Whether the container has exited by itself in a way that, by its rules, restarts the whole pod. */
    static boolean restartsAll(PodState pod, Container spec) {
        ContainerState state = pod.container(spec.name());
        return state.instance().isEmpty()
                && !state.restartRequested()
                && state.lastExit()
                        .flatMap(exit -> spec.actionAfter(exit.code()))
                        .equals(Optional.of(RestartRule.Action.RESTART_ALL_CONTAINERS));
    }

    /** Whether containers are being stopped because a rule restarts them all. */
    public static boolean isRestartingAll(PodState pod) {
        return PodChanges.hasInstanceToReplace(pod.containers())
                && pod.pod().spec().allContainers().stream().anyMatch(it -> restartsAll(pod, it));
    }

    public static boolean isPlainInit(PodSpec spec, String name) {
        return spec.initContainers().stream().anyMatch(init -> init.name().equals(name) && !init.isSidecar());
    }

    static boolean isOver(PodState pod, Container spec) {
        return pod.instance(spec.name()).isEmpty() && !runsAgain(pod, spec);
    }

    static boolean succeeded(PodState pod, Container spec) {
        return pod.container(spec.name()).lastExit().stream().anyMatch(exit -> exit.code() == 0);
    }

    /** Whether nothing more will be started, because the pod was told to end or its work is over. */
    public static boolean isWindingDown(PodState pod) {
        PodSpec spec = pod.pod().spec();
        return pod.termination().isPresent()
                || spec.containers().stream().allMatch(app -> isOver(pod, app))
                || (!pod.isInitialized()
                        && spec.initContainers().stream().anyMatch(init -> isOver(pod, init) && !succeeded(pod, init)));
    }

    /** Whether a container that is not running will be started. */
    public static boolean waitsToRun(PodState pod, Container spec) {
        boolean tooLate = pod.isInitialized() && isPlainInit(pod.pod().spec(), spec.name());
        return runsAgain(pod, spec) && !isWindingDown(pod) && !tooLate;
    }

    /** Whether its requests count against the node. */
    public static boolean holdsResources(PodState pod) {
        return pod.allocation().isPresent() && !isFinished(pod);
    }

    /** Whether the pod has wound down. */
    public static boolean isFinished(PodState pod) {
        return !pod.hasInstances() && isWindingDown(pod) && !pod.isTerminating(Termination.Cause.RECREATED);
    }

    public static Phase phase(PodState pod) {
        List<Container> apps = pod.pod().spec().containers();
        if (isFinished(pod)) {
            // As with a kubelet, a pod whose containers exit cleanly at a node shutdown has succeeded.
            boolean failed = (pod.termination().flatMap(Termination::failure).isPresent()
                            && !pod.isTerminating(Termination.Cause.NODE_SHUTDOWN))
                    || !apps.stream().allMatch(app -> succeeded(pod, app));
            return failed ? Phase.FAILED : Phase.SUCCEEDED;
        }
        boolean allHaveRun = apps.stream().map(app -> pod.container(app.name())).allMatch(PodPhases::hasRun);
        return (pod.isInitialized() || isRestartingAll(pod)) && allHaveRun ? Phase.RUNNING : Phase.PENDING;
    }

    private static boolean hasRun(ContainerState state) {
        return state.lastExit().isPresent()
                || state.instance().stream().anyMatch(it -> it.stage() != Instance.Stage.LAUNCHING);
    }

    /** Whether initialisation may go past this container: a plain one has to succeed, a sidecar only to have started. */
    public static boolean hasPassed(PodState pod, Container init) {
        return init.isSidecar()
                ? pod.instance(init.name()).map(Instance::stage).equals(Optional.of(Instance.Stage.STARTED))
                : isOver(pod, init) && succeeded(pod, init);
    }

    /** When a container that is to run again may do so, if a back-off holds it. */
    public static Optional<Moment> backOffUntil(PodState pod, String container, BackOffTiming timing) {
        Optional<Container> spec = pod.pod().spec().container(container);
        return pod.container(container).restartAt(timing).filter(at -> spec.isPresent() && waitsToRun(pod, spec.get()));
    }

    /** Whether it may be sent traffic. Only a cluster's controllers set the conditions that readiness gates name. */
    public static boolean isReady(PodState pod) {
        PodSpec spec = pod.pod().spec();
        return !isWindingDown(pod)
                && spec.readinessGates().isEmpty()
                && spec.allContainers().stream()
                        .filter(it -> !isPlainInit(spec, it.name()))
                        .allMatch(it -> pod.instance(it.name())
                                .filter(Instance::isReady)
                                .isPresent());
    }
}
