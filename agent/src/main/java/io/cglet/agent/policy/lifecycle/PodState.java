package io.cglet.agent.policy.lifecycle;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * All that the agent must remember of a pod. It is stored as it stands, so a change of these records is a change of
 * the stored format.
 *
 * @param pausedUntil until when drift repair is suspended
 * @param conditions by type
 */
public record PodState(
        String uid,
        Moment createdAt,
        @JsonProperty("wish") DesiredSpec desired,
        Optional<Allocation> allocation,
        @JsonProperty("ending") Optional<Termination> termination,
        Optional<Moment> pausedUntil,
        Map<String, ContainerState> containers,
        Map<String, Transition> conditions) {

    /** The status of a condition, and when it took it. */
    public record Transition(boolean status, Moment at) {}

    public PodState {
        containers = Collections.unmodifiableMap(new TreeMap<>(containers));
        conditions = Collections.unmodifiableMap(new TreeMap<>(conditions));
    }

    public static PodState create(String uid, DesiredPod given, Pod defaulted, Moment now) {
        DesiredSpec desired = DesiredSpec.of(given, defaulted);
        return new PodState(
                uid, now, desired, Optional.empty(), Optional.empty(), Optional.empty(), Map.of(), Map.of());
    }

    public SourceKind source() {
        return SourceKind.of(desiredPod());
    }

    /** The latest version that its source gave. */
    public Pod desiredPod() {
        return desired.latest().pod();
    }

    /** Whether it runs again after it was stopped. If not, a cluster's controller or its Job makes a new pod. */
    public boolean isResumable() {
        return source().runsPodsAgain()
                && (desired.latest().owner().isEmpty() || pod().spec().restartPolicy() != RestartPolicy.NEVER);
    }

    /** Whether it has been stopped for the node's sake, and is to run again.  */
    public boolean comesBack() {
        return isResumable() && termination.filter(Termination::isDisruption).isPresent();
    }

    /** The reason that a pod which failed shows in its status. */
    public Optional<StatusReason> failure() {
        return isTerminating(Termination.Cause.REJECTED)
                ? desired.statusReason()
                : termination.flatMap(Termination::failure);
    }

    public NamespacedName key() {
        return desiredPod().key();
    }

    /** The version in force or, without an allocation, the one that asks for it. */
    public Pod pod() {
        return allocation.map(Allocation::pod).or(desired::lastRun).orElse(desiredPod());
    }

    public ContainerState container(String name) {
        return containers.getOrDefault(name, ContainerState.NEW);
    }

    /** Those that it is to run. A pod that an earlier release read from a saved manifest may name others. */
    public List<Container> ephemeralContainers() {
        List<Container> all = pod().spec().ephemeralContainers();
        return all.isEmpty() || source() == SourceKind.API_SERVER
                ? all
                : all.stream()
                        .filter(it -> !desired.given()
                                .pod()
                                .spec()
                                .ephemeralContainers()
                                .contains(it))
                        .toList();
    }

    /** The container's run that has not ended yet. */
    Optional<Instance> instance(String name) {
        return container(name).instance();
    }

    /** The spec that a live container was started from, which an edit may have changed or removed since. */
    public Optional<Container> specOfRunning(String name) {
        return allocation
                .flatMap(Allocation::superseded)
                .filter(old -> container(name).restartRequested())
                .flatMap(old -> old.spec().container(name))
                .or(() -> pod().spec().container(name));
    }

    public boolean hasInstances() {
        return containers.values().stream()
                .anyMatch(container -> container.instance().isPresent());
    }

    public boolean isInitialized() {
        return allocation.filter(Allocation::initialized).isPresent();
    }

    /** The CPUs that its containers have to themselves, by name. */
    public Map<String, Cpuset> pins() {
        return allocation.map(Allocation::pins).orElse(Map.of());
    }

    public List<Adjustment> adjustments() {
        return allocation.flatMap(Allocation::adjustments).orElse(List.of());
    }

    public PodState withAdjustments(List<Adjustment> next) {
        return withAllocation(allocation.map(it -> it.withAdjustments(next)));
    }

    /** {@link #pod} with the requests and limits that count for it now. */
    public Pod resizedPod() {
        return adjustments().isEmpty() ? pod() : Adjustment.resized(pod(), adjustments());
    }

    /** As a pod is when no agent runs. */
    public PodState withoutThrottles() {
        return adjustments().isEmpty()
                ? this
                : withAdjustments(adjustments().stream()
                        .filter(it -> !(it instanceof Adjustment.Throttle))
                        .toList());
    }

    /** Its plan with every layer, given the one for {@link #resizedPod}. For those who cannot ask the agent. */
    public PodPlan layered(PodPlan plan) {
        return Adjustment.applyAll(adjustments(), plan.placed(assignment(), IdSet.EMPTY));
    }

    public Assignment assignment() {
        Map<String, List<NumaBlock>> blocks =
                allocation.flatMap(Allocation::blocks).orElse(Map.of());
        return pins().isEmpty() && blocks.isEmpty() ? Assignment.NONE : new Assignment(pins(), blocks);
    }

    public PodState withAssignment(Assignment next) {
        return withAllocation(allocation.map(it -> it.withAssignment(next)));
    }

    public boolean isTerminating(Termination.Cause cause) {
        return termination.filter(it -> it.cause() == cause).isPresent();
    }

    /** Whether it is forgotten once it has stopped. */
    public boolean isRemoved() {
        return isTerminating(Termination.Cause.REMOVED);
    }

    public boolean isPaused(Moment now) {
        return pausedUntil.filter(now::isBefore).isPresent();
    }

    public BackOffTiming backOffTiming(BackOffTiming node) {
        return node.overriddenBy(PodAnnotations.of(pod()).backOff());
    }

    public PodState withDesired(DesiredSpec next) {
        return new PodState(uid, createdAt, next, allocation, termination, pausedUntil, containers, conditions);
    }

    public PodState withAllocation(Optional<Allocation> next) {
        return new PodState(uid, createdAt, desired, next, termination, pausedUntil, containers, conditions);
    }

    public PodState withTermination(Optional<Termination> next) {
        return new PodState(uid, createdAt, desired, allocation, next, pausedUntil, containers, conditions);
    }

    public PodState withPausedUntil(Optional<Moment> next) {
        return new PodState(uid, createdAt, desired, allocation, termination, next, containers, conditions);
    }

    public PodState withContainers(Map<String, ContainerState> next) {
        return new PodState(uid, createdAt, desired, allocation, termination, pausedUntil, next, conditions);
    }

    public PodState withConditions(Map<String, Transition> next) {
        return new PodState(uid, createdAt, desired, allocation, termination, pausedUntil, containers, next);
    }

    public PodState withInitialized(boolean initialized) {
        return withAllocation(allocation.map(it -> it.withInitialized(initialized)));
    }

    public PodState withContainer(String name, UnaryOperator<ContainerState> change) {
        Map<String, ContainerState> next = new HashMap<>(containers);
        next.put(name, change.apply(container(name)));
        return withContainers(next);
    }

    /** With the pod's own grace period. */
    public PodState terminated(Termination.Cause cause, Moment now) {
        return terminated(cause, now, pod().spec().terminationGracePeriod());
    }

    /** Begins to end the pod. A later decision may bring the deadline forward, and never puts it off. */
    public PodState terminated(Termination.Cause cause, Moment now, Duration grace) {
        Termination next = Termination.of(cause, now, grace);
        return withTermination(Optional.of(next.by(termination.orElse(next).deadline())));
    }
}
