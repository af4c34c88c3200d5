package io.cglet.agent.pods;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** Stops the pods of a machine that is going down: critical ones last, and each within the configured time. */
final class Shutdown {
    private Shutdown() {}

    /** Begins the next wave if the one before is over. Says whether all pods have stopped. */
    static boolean advance(PodStore store, Moment now) {
        NodeConfig.Shutdown config = store.config().shutdown();
        Optional<Duration> total = Optional.of(config.gracePeriod()).filter(it -> !it.isZero());
        Duration forCritical = config.criticalPodsGracePeriod();
        return stop(store, false, total.map(it -> it.minus(forCritical)), now)
                && stop(store, true, total.map(it -> forCritical), now);
    }

    private static boolean stop(PodStore store, boolean critical, Optional<Duration> budget, Moment now) {
        boolean allStopped = true;
        for (PodEntry entry : store.all()) {
            PodSpec spec = entry.pod().spec();
            if (critical != spec.isCritical()) {
                continue;
            }
            if (entry.state().termination().isEmpty() && !PodPhases.isFinished(entry.state())) {
                Duration grace = budget.filter(it -> it.compareTo(spec.terminationGracePeriod()) < 0)
                        .orElse(spec.terminationGracePeriod());
                store.update(
                        entry, state -> Restarts.interrupted(state).terminated(Termination.Cause.SHUTDOWN, now, grace));
            }
            allStopped &= !entry.state().hasInstances();
        }
        return allStopped;
    }
}
