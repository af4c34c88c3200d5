package io.cglet.agent.report.status;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.RestartRule;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A pod's conditions, with the kubelet's types, reasons and messages. */
public final class PodConditions {
    static final String RESIZE_PENDING = "PodResizePending";
    static final String RESIZE_IN_PROGRESS = "PodResizeInProgress";

    /** The reason and the message may be empty. */
    record Condition(String type, boolean status, String reason, String message) {
        static Condition holds(String type) {
            return new Condition(type, true, "", "");
        }
    }

    private PodConditions() {}

    /** Notes the time of each condition that has just changed. */
    public static PodState withTransitions(
            PodState pod, boolean hasSandbox, Optional<StatusReason> trouble, Moment now) {
        Map<String, PodState.Transition> transitions = new HashMap<>();
        for (Condition condition : of(pod, hasSandbox, trouble)) {
            PodState.Transition before = pod.conditions().get(condition.type());
            boolean same = before != null && before.status() == condition.status();
            transitions.put(
                    condition.type(),
                    same ? Objects.requireNonNull(before) : new PodState.Transition(condition.status(), now));
        }
        return transitions.equals(pod.conditions()) ? pod : pod.withConditions(transitions);
    }

    /** Whether some running container does not have its allocated resources yet. */
    public static boolean isResizing(PodState pod) {
        return pod.pod().spec().allContainers().stream()
                .anyMatch(spec -> pod.container(spec.name())
                        .instance()
                        .filter(instance -> !instance.actual().equals(spec.resources()))
                        .isPresent());
    }

    static List<Condition> of(PodState pod, boolean hasSandbox, Optional<StatusReason> trouble) {
        Condition containersReady = containersReady(pod);
        List<Condition> conditions = new ArrayList<>(List.of(
                new Condition("PodReadyToStartContainers", hasSandbox && PodPhases.holdsResources(pod), "", ""),
                initialized(pod),
                ready(pod, containersReady),
                containersReady,
                scheduled(pod)));
        if (pod.isTerminating(Termination.Cause.EVICTED)
                || pod.isTerminating(Termination.Cause.PREEMPTED)
                || pod.isTerminating(Termination.Cause.NODE_SHUTDOWN)) {
            String message = pod.failure().map(StatusReason::message).orElse("");
            conditions.add(new Condition("DisruptionTarget", true, "TerminationByKubelet", message));
        }
        allContainersRestarting(pod).ifPresent(conditions::add);
        if (PodPhases.holdsResources(pod)) {
            pod.desired()
                    .statusReason()
                    .ifPresent(it -> conditions.add(new Condition(RESIZE_PENDING, true, it.reason(), it.message())));
        }
        if (isResizing(pod) || (trouble.isPresent() && pod.hasInstances())) {
            StatusReason why = trouble.orElse(new StatusReason("", ""));
            conditions.add(new Condition(RESIZE_IN_PROGRESS, true, why.reason(), why.message()));
        }
        return conditions;
    }

    /** Only a pod with such a rule has it. */
    private static Optional<Condition> allContainersRestarting(PodState pod) {
        String type = "AllContainersRestarting";
        return pod.pod().spec().allContainers().stream()
                .flatMap(it -> it.restartRules().stream())
                .filter(rule -> rule.action() == RestartRule.Action.RESTART_ALL_CONTAINERS)
                .findFirst()
                .map(any -> PodPhases.isRestartingAll(pod)
                        ? new Condition(
                                type, true, "RestartAllContainersStarted", "container exited with restart policy rule")
                        : new Condition(type, false, "", ""));
    }

    private static Condition scheduled(PodState pod) {
        return pod.desired()
                .statusReason()
                .filter(why -> why.reason().equals(Scheduling.GATED))
                .map(why -> new Condition("PodScheduled", false, why.reason(), why.message()))
                .orElse(Condition.holds("PodScheduled"));
    }

    private static Condition initialized(PodState pod) {
        List<Container> inits = pod.pod().spec().initContainers();
        if (pod.isInitialized() || inits.isEmpty()) {
            return new Condition(
                    "Initialized", true, PodPhases.phase(pod) == PodPhases.Phase.SUCCEEDED ? "PodCompleted" : "", "");
        }
        String incomplete = names(inits.stream().filter(init -> !PodPhases.hasPassed(pod, init)));
        return new Condition(
                "Initialized", false, "ContainersNotInitialized", "containers with incomplete status: " + incomplete);
    }

    private static Condition containersReady(PodState pod) {
        String type = "ContainersReady";
        if (PodPhases.isFinished(pod)) {
            return new Condition(
                    type, false, PodPhases.phase(pod) == PodPhases.Phase.SUCCEEDED ? "PodCompleted" : "PodFailed", "");
        }
        List<Container> unready = unready(pod);
        return unready.isEmpty()
                ? Condition.holds(type)
                : new Condition(
                        type,
                        false,
                        "ContainersNotReady",
                        "containers with unready status: " + names(unready.stream()));
    }

    /** The app containers and the sidecars. */
    static List<Container> longRunning(PodSpec spec) {
        return spec.allContainers().stream()
                .filter(it -> !PodPhases.isPlainInit(spec, it.name()))
                .toList();
    }

    static List<Container> unready(PodState pod) {
        return longRunning(pod.pod().spec()).stream()
                .filter(it -> pod.container(it.name())
                        .instance()
                        .filter(Instance::isReady)
                        .isEmpty())
                .toList();
    }

    /** Only a cluster's controllers set the conditions that readiness gates name. */
    private static Condition ready(PodState pod, Condition containersReady) {
        List<String> gates = pod.pod().spec().readinessGates();
        if (containersReady.status() && !gates.isEmpty()) {
            return new Condition(
                    "Ready",
                    false,
                    "ReadinessGatesNotReady",
                    "corresponding condition of pod readiness gate \"" + gates.get(0) + "\" does not exist.");
        }
        return new Condition("Ready", containersReady.status(), containersReady.reason(), containersReady.message());
    }

    private static String names(Stream<Container> containers) {
        return containers.map(Container::name).collect(Collectors.joining(" ", "[", "]"));
    }
}
