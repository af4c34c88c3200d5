package io.cglet.agent.pods;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Stops every pod and forgets it. Those that had finished may be put aside instead, so that they do not run again. */
final class Drain {
    private final Dependencies deps;
    private final PodStore store;
    private final SandboxSteps sandboxes;
    private final Moment begunAt;
    private final Set<PodEntry> finished = new HashSet<>();

    /** Those that were taken to be running. One may turn out to have ended while no agent was there. */
    private final Set<PodEntry> running = new HashSet<>();

    Drain(Dependencies deps, PodStore store, SandboxSteps sandboxes, SourceUpdates sources, boolean keepsFinished) {
        this.deps = deps;
        this.store = store;
        this.sandboxes = sandboxes;
        this.begunAt = deps.now();
        store.draining = true;
        for (PodEntry entry : store.all()) {
            PodState pod = entry.state();
            boolean mayStay = keepsFinished && pod.source().runsPodsAgain();
            if (mayStay && hasFinished(pod)) {
                finished.add(entry);
                continue;
            }
            if (mayStay && pod.termination().isEmpty() && pod.hasInstances()) {
                running.add(entry);
            }
            sources.remove(entry, begunAt);
        }
    }

    private static boolean hasFinished(PodState pod) {
        return pod.termination()
                .map(termination -> termination.failure().isPresent() && !pod.comesBack())
                .orElseGet(() -> PodPhases.isWindingDown(pod));
    }

    /** Call it before the pods' syncs, which would forget one of these. */
    void advance() {
        for (PodEntry entry : List.copyOf(running)) {
            if (!entry.state().hasInstances()) {
                running.remove(entry);
                keepIfItEndedByItself(entry);
            }
        }
        finished.removeIf(entry -> entry.state().isRemoved()); // edited as it finished
        for (PodEntry entry : List.copyOf(finished)) {
            if (!sandboxes.isSetUp(entry) && !store.queue.isDue(entry)) {
                finished.remove(entry);
                deps.attempt(entry.subject(), () -> deps.checkpoints().retire(entry.uid()));
                store.remove(entry);
            }
        }
    }

    private void keepIfItEndedByItself(PodEntry entry) {
        PodState unasked = entry.state().withTermination(Optional.empty());
        boolean endedBefore = unasked.pod().spec().allContainers().stream()
                .filter(container -> !container.isSidecar())
                .map(Container::name)
                .flatMap(name -> unasked.container(name).lastExit().stream())
                .allMatch(exit -> exit.finishedAt().isBefore(begunAt));
        if (endedBefore && PodPhases.isFinished(unasked)) {
            store.update(entry, state -> unasked);
            finished.add(entry);
        }
    }
}
