package io.cglet.agent.pods;

import io.cglet.agent.model.config.ShutdownConfig;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Stops the pods of a machine that is going down: by priority, the lowest first, and each within the configured time. */
final class Shutdown {
    private Shutdown() {}

    /** Begins the next stage if the one before is over. Says whether all pods have stopped. */
    static boolean advance(PodStore store, Moment now) {
        ShutdownConfig config = store.config().shutdown();
        for (ShutdownConfig.Stage stage : config.stages()) {
            List<PodEntry> pods = store.all().stream()
                    .filter(entry ->
                            config.stageOf(entry.pod().spec().priority()).equals(stage))
                    .toList();
            pods.forEach(entry -> stop(store, entry, stage.gracePeriod(), now));
            if (pods.stream().anyMatch(entry -> entry.state().hasInstances())) {
                return false;
            }
        }
        return true;
    }

    private static void stop(PodStore store, PodEntry entry, Optional<Duration> budget, Moment now) {
        PodState pod = entry.state();
        if (PodPhases.isFinished(pod)) {
            return;
        }
        Duration own = entry.pod().spec().terminationGracePeriod();
        Duration grace = budget.filter(it -> it.compareTo(own) < 0).orElse(own);
        if (pod.termination().isPresent()) {
            // One that was being deleted already must not hold up the stages after it either.
            budget.map(it -> pod.termination().get().by(Termination.deadline(now, it)))
                    .filter(sooner -> !sooner.equals(pod.termination().get()))
                    .ifPresent(sooner -> store.update(entry, state -> state.withTermination(Optional.of(sooner))));
        } else if (store.config().shutdown().isGraceful() && !pod.source().runsPodsAgain()) {
            store.update(entry, state -> state.terminated(Termination.Cause.NODE_SHUTDOWN, now, grace));
        } else {
            store.update(
                    entry, state -> Restarts.interrupted(state).terminated(Termination.Cause.SHUTDOWN, now, grace));
        }
    }
}
