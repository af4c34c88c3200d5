package io.cglet.agent.pods;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.cgroupfs.time.Moment;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Stops every pod and forgets it. Those that had finished may be put aside instead, so that they do not run again. */
final class Drain {
    private final Surroundings world;
    private final PodTable table;
    private final Moment begunAt;
    private final Set<PodEntry> finished = new HashSet<>();

    /** Those that were taken to be running. One may turn out to have ended while no agent was there. */
    private final Set<PodEntry> running = new HashSet<>();

    Drain(Surroundings world, PodTable table, Intake intake, boolean keepsFinished) {
        this.world = world;
        this.table = table;
        this.begunAt = world.clock().now();
        table.draining = true;
        for (PodEntry entry : table.all()) {
            boolean mayStay = keepsFinished && !entry.state.isOfCluster();
            if (mayStay && hasFinished(entry.state)) {
                finished.add(entry);
                continue;
            }
            if (mayStay && entry.state.ending().isEmpty() && entry.state.hasInstances()) {
                running.add(entry);
            }
            intake.remove(entry, begunAt);
        }
    }

    private static boolean hasFinished(PodState pod) {
        return pod.ending()
                .map(ending -> ending.failure().isPresent() && !ending.isDisruption())
                .orElseGet(() -> Progress.isWindingDown(pod));
    }

    /** Call it before the pods' syncs, which would forget one of these. */
    void advance() {
        for (PodEntry entry : List.copyOf(running)) {
            if (!entry.state.hasInstances()) {
                running.remove(entry);
                keepIfItEndedByItself(entry);
            }
        }
        finished.removeIf(entry -> entry.state.isEnding(Ending.Cause.REMOVED)); // edited as it finished
        for (PodEntry entry : List.copyOf(finished)) {
            if (!entry.isSetUp(world) && !table.isDue(entry)) {
                finished.remove(entry);
                world.attempt(entry.subject(), () -> world.store().retire(entry.state.uid()));
                table.remove(entry);
            }
        }
    }

    private void keepIfItEndedByItself(PodEntry entry) {
        PodState unasked = entry.state.withEnding(Optional.empty());
        boolean endedBefore = unasked.pod().spec().allContainers().stream()
                .filter(container -> !container.isSidecar())
                .map(Container::name)
                .flatMap(name -> unasked.container(name).lastExit().stream())
                .allMatch(exit -> exit.finishedAt().isBefore(begunAt));
        if (endedBefore && Progress.isFinished(unasked)) {
            entry.state = unasked;
            finished.add(entry);
            table.wake(entry);
        }
    }
}
