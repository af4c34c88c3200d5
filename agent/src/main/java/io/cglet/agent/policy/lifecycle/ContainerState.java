package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * What is known of one container across its runs.
 *
 * @param starts how many runs were begun
 * @param restartRequested whether it must run anew at once, whatever its policy: after an edit, a reboot or a command
 * @param ids of its last runs, if they came from an image; the latest last
 */
public record ContainerState(
        int starts,
        Optional<Instance> instance,
        Optional<Exit> lastExit,
        Optional<Exit> exitBefore,
        BackOff backOff,
        boolean restartRequested,
        List<RuntimeIds> ids) {

    public static final ContainerState NEW = new ContainerState(
            0, Optional.empty(), Optional.empty(), Optional.empty(), BackOff.CLEAR, false, List.of());

    /** A run counts once the runtime has answered, so that the count never falls, nor runs ahead of the pod's readiness. */
    public int restartCount() {
        boolean launching =
                instance.filter(it -> it.stage() == Instance.Stage.LAUNCHING).isPresent();
        return Math.max(0, starts - (launching ? 2 : 1));
    }

    /** Begins a run. The attempt is normally {@link #starts}; it is higher if the record of some runs was lost. */
    public ContainerState launching(int attempt, Moment now, ResourceRequirements resources) {
        BackOff next = restartRequested || attempt == 0 ? BackOff.CLEAR : backOff.afterRestart();
        Instance run = Instance.launching(attempt, now, resources);
        return new ContainerState(attempt + 1, Optional.of(run), lastExit, exitBefore, next, false, ids);
    }

    /** Undoes {@link #launching}, for a run that the runtime never heard of. */
    public ContainerState unlaunched() {
        boolean wasRequested = starts > 1 && backOff.streak() == 0;
        BackOff before = new BackOff(Math.max(0, backOff.streak() - 1), backOff.failures());
        return new ContainerState(
                starts - 1, Optional.empty(), lastExit, exitBefore, before, restartRequested || wasRequested, ids);
    }

    public ContainerState withInstance(UnaryOperator<Instance> change) {
        return new ContainerState(starts, instance.map(change), lastExit, exitBefore, backOff, restartRequested, ids);
    }

    public ContainerState exited(Exit exit, BackOffTiming timing) {
        BackOff next = restartRequested ? BackOff.CLEAR : backOff.after(exit, timing);
        return new ContainerState(starts, Optional.empty(), Optional.of(exit), lastExit, next, restartRequested, ids);
    }

    public ContainerState withRestartRequested() {
        return new ContainerState(starts, instance, lastExit, exitBefore, BackOff.CLEAR, true, ids);
    }

    /** Keeps those of the runs that the status may still show. */
    public ContainerState withIds(RuntimeIds latest) {
        Stream<RuntimeIds> earlier =
                ids.stream().filter(it -> it.attempt() < latest.attempt() && it.attempt() >= latest.attempt() - 2);
        List<RuntimeIds> kept = Stream.concat(earlier, Stream.of(latest)).toList();
        return new ContainerState(starts, instance, lastExit, exitBefore, backOff, restartRequested, kept);
    }

    /** For a run whose ids it has. */
    public ContainerState withLaterFacts(RuntimeIds run) {
        return latestIds().filter(it -> it.attempt() == run.attempt()).isPresent() ? withIds(run) : this;
    }

    public Optional<RuntimeIds> idsOf(int attempt) {
        return ids.stream().filter(it -> it.attempt() == attempt).findFirst();
    }

    public Optional<RuntimeIds> latestIds() {
        return ids.stream().reduce((earlier, later) -> later);
    }

    ContainerState withBackOffCleared() {
        return new ContainerState(starts, instance, lastExit, exitBefore, BackOff.CLEAR, restartRequested, ids);
    }

    /** When the back-off lets the next run begin; empty if nothing holds it. */
    public Optional<Moment> restartAt(BackOffTiming timing) {
        return instance.isPresent() || restartRequested || backOff.streak() == 0
                ? Optional.empty()
                : lastExit.map(exit -> exit.finishedAt().plus(backOff.delay(timing)));
    }
}
