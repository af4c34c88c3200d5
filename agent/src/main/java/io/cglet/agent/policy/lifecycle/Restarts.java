package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** The ways in which a whole pod runs anew under the same UID. */
public final class Restarts {
    private Restarts() {}

    /** {@code cglet restart}: init containers that succeeded run again only if they were edited or the pod is over. */
    public static PodState byCommand(PodState pod) {
        if (PodPhases.isFinished(pod)) {
            return fromTheTop(pod, container -> true);
        }
        PodSpec spec = pod.pod().spec();
        Predicate<Container> keeps = it -> PodPhases.isPlainInit(spec, it.name()) && PodPhases.hasPassed(pod, it);
        return requestingRestart(pod.withInitialized(false), spec.allContainers(), keeps.negate());
    }

    /**
     * Records an exit. If a rule of the container says {@code RestartAllContainers}, the others get the stop signal with
     * no hook and no grace period, and the pod starts over in its sandbox. Unlike under a kubelet the container keeps its
     * back-off, so that one which always fails cannot spin the whole pod.
     */
    public static PodState afterExit(PodState before, String name, Exit exit, BackOffTiming timing, Moment now) {
        PodState pod = before.withContainer(name, it -> it.exited(exit, timing));
        PodSpec spec = pod.pod().spec();
        if (PodPhases.isWindingDown(before)
                || spec.container(name)
                        .filter(it -> PodPhases.restartsAll(pod, it))
                        .isEmpty()) {
            return pod;
        }
        Predicate<Container> reruns = it -> pod.instance(it.name()).isPresent() || !PodPhases.runsAgain(pod, it);
        PodState next = requestingRestart(pod.withInitialized(false), spec.allContainers(), reruns);
        for (Container other : spec.allContainers()) {
            if (pod.instance(other.name()).isPresent()) {
                next = next.withContainer(
                        other.name(), it -> it.withInstance(run -> run.withStop(Stop.atOnce(run.stop(), now))));
            }
        }
        return next;
    }

    /** As with the kubelet, initialisation is done again, and a pod that is never restarted fails. */
    public static PodState inNewSandbox(PodState pod, Moment now) {
        if (pod.pod().spec().restartPolicy() == RestartPolicy.NEVER) {
            return pod.containers().isEmpty() ? pod : pod.terminated(Termination.Cause.SANDBOX_LOST, now);
        }
        return reinitializing(pod);
    }

    /** Begins to stop a pod that is to start again in another cgroup or sandbox, whatever its restart policy. */
    public static PodState recreating(PodState pod, Moment now) {
        return reinitializing(pod).terminated(Termination.Cause.RECREATED, now);
    }

    private static PodState reinitializing(PodState pod) {
        return requestingRestart(
                interrupted(pod).withInitialized(false), pod.pod().spec().initContainers(), init -> true);
    }

    /** Marks what is running as interrupted rather than failed, so that its restart policy does not count the stop. */
    public static PodState interrupted(PodState pod) {
        PodState next = pod;
        for (Map.Entry<String, ContainerState> container : pod.containers().entrySet()) {
            if (container.getValue().instance().isPresent()) {
                next = next.withContainer(container.getKey(), ContainerState::withRestartRequested);
            }
        }
        return next;
    }

    /** Begins to stop a pod that is to come back. A long enough run forgives its earlier evictions. */
    public static PodState disrupted(PodState pod, Termination termination, BackOffTiming timing) {
        boolean ranLong = pod.allocation()
                .filter(it -> termination.at().since(it.startedAt()).compareTo(timing.reset()) > 0)
                .isPresent();
        int evictions = (ranLong ? 0 : pod.desired().evictions())
                + (termination.cause() == Termination.Cause.PREEMPTED ? 0 : 1);
        return interrupted(pod)
                .withDesired(pod.desired().withEvictions(evictions))
                .withTermination(Optional.of(termination));
    }

    /** When a pod that was disrupted may ask for admission again: a preempted one at once, an evicted one with back-off. */
    public static Moment returnsAt(PodState pod, BackOffTiming timing) {
        int streak = pod.isTerminating(Termination.Cause.PREEMPTED)
                ? 0
                : pod.desired().evictions();
        return pod.termination().orElseThrow().at().plus(new BackOff(streak, 0).delay(timing));
    }

    /** After a reboot or a disruption: initialisation is done again, and a pod or app container that was over for good stays so. */
    public static PodState afresh(PodState pod) {
        if (PodPhases.isFinished(pod)) {
            return pod;
        }
        List<Container> apps = pod.pod().spec().containers();
        return fromTheTop(pod, container -> !apps.contains(container) || !PodPhases.isOver(pod, container));
    }

    /** As {@link #afresh}, but a pod that is to run once only, and has begun to, is {@link #spent}. */
    public static PodState afterReboot(PodState pod, Moment now) {
        boolean begun = pod.containers().values().stream().anyMatch(it -> it.starts() > 0);
        boolean runsOnce = !pod.isResumable() && pod.pod().spec().restartPolicy() == RestartPolicy.NEVER;
        return runsOnce && begun && !PodPhases.isFinished(pod) ? spent(pod, now) : afresh(pod);
    }

    /** Fails a pod whose only run has been lost. Its Job is to count the failure, and make another. */
    public static PodState spent(PodState pod, Moment now) {
        return pod.terminated(Termination.Cause.SANDBOX_LOST, now, Duration.ZERO);
    }

    /** Giving up the allocation makes the pod pass admission again, since its resources may have gone to another. */
    private static PodState fromTheTop(PodState pod, Predicate<Container> reruns) {
        Optional<Pod> lastRun = pod.allocation().map(Allocation::pod).or(pod.desired()::lastRun);
        return requestingRestart(pod, pod.pod().spec().allContainers(), reruns)
                .withDesired(pod.desired().withLastRun(lastRun))
                .withAllocation(Optional.empty())
                .withTermination(Optional.empty());
    }

    private static PodState requestingRestart(PodState pod, List<Container> containers, Predicate<Container> reruns) {
        PodState next = pod;
        for (Container container : containers) {
            if (reruns.test(container)) {
                next = next.withContainer(container.name(), ContainerState::withRestartRequested);
            }
        }
        return next;
    }
}
