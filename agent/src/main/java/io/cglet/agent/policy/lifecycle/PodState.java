package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodKey;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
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
        Wish wish,
        Optional<Allocation> allocation,
        Optional<Ending> ending,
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
        Wish wish = Wish.of(given, defaulted);
        return new PodState(uid, now, wish, Optional.empty(), Optional.empty(), Optional.empty(), Map.of(), Map.of());
    }

    public boolean isOfCluster() {
        return wish.desired().pod().clusterUid().isPresent();
    }

    /** Whether it has been stopped for the node's sake, and is to run again. A cluster makes a new pod instead. */
    public boolean comesBack() {
        return !isOfCluster() && ending.filter(Ending::isDisruption).isPresent();
    }

    /** The reason that a pod which failed shows in its status. */
    public Optional<Obstacle> failure() {
        return isEnding(Ending.Cause.REJECTED) ? wish.obstacle() : ending.flatMap(Ending::failure);
    }

    public PodKey key() {
        return wish.desired().pod().key();
    }

    /** The version in force or, without an allocation, the one that asks for it. */
    public Pod pod() {
        return allocation
                .map(Allocation::pod)
                .or(wish::lastRun)
                .orElse(wish.desired().pod());
    }

    public ContainerState container(String name) {
        return containers.getOrDefault(name, ContainerState.NEW);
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

    public PodState withPins(Map<String, Cpuset> next) {
        return withAllocation(allocation.map(it -> it.withPins(next)));
    }

    public boolean isEnding(Ending.Cause cause) {
        return ending.filter(it -> it.cause() == cause).isPresent();
    }

    public boolean isPaused(Moment now) {
        return pausedUntil.filter(now::isBefore).isPresent();
    }

    public BackOffTiming backOffTiming(BackOffTiming node) {
        return node.overriddenBy(PodAnnotations.of(pod()).backOff());
    }

    public PodState withWish(Wish next) {
        return new PodState(uid, createdAt, next, allocation, ending, pausedUntil, containers, conditions);
    }

    public PodState withAllocation(Optional<Allocation> next) {
        return new PodState(uid, createdAt, wish, next, ending, pausedUntil, containers, conditions);
    }

    public PodState withEnding(Optional<Ending> next) {
        return new PodState(uid, createdAt, wish, allocation, next, pausedUntil, containers, conditions);
    }

    public PodState withPausedUntil(Optional<Moment> next) {
        return new PodState(uid, createdAt, wish, allocation, ending, next, containers, conditions);
    }

    public PodState withContainers(Map<String, ContainerState> next) {
        return new PodState(uid, createdAt, wish, allocation, ending, pausedUntil, next, conditions);
    }

    public PodState withConditions(Map<String, Transition> next) {
        return new PodState(uid, createdAt, wish, allocation, ending, pausedUntil, containers, next);
    }

    public PodState withInitialized(boolean initialized) {
        return withAllocation(allocation.map(it -> it.withInitialized(initialized)));
    }

    public PodState withContainer(String name, UnaryOperator<ContainerState> change) {
        Map<String, ContainerState> next = new HashMap<>(containers);
        next.put(name, change.apply(container(name)));
        return withContainers(next);
    }

    /** Begins to end the pod. A later decision may bring the deadline forward, and never puts it off. */
    public PodState ended(Ending.Cause cause, Moment now, Duration grace) {
        Ending next = Ending.of(cause, now, grace);
        Moment deadline = ending.map(Ending::deadline).orElse(next.deadline());
        return withEnding(
                Optional.of(new Ending(cause, now, Moment.earlier(deadline, next.deadline()), Optional.empty())));
    }
}
