package io.cglet.agent.pods;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** Stops the pods of a machine that is going down: critical ones last, and each within the configured time. */
final class Shutdown {
    private Shutdown() {}

    /** Begins the next wave if the one before is over. Says whether all pods have stopped. */
    static boolean advance(PodTable table, Moment now) {
        NodeConfig.Shutdown config = table.policy.config().shutdown();
        boolean limited = !config.gracePeriod().isZero();
        return stop(
                        table,
                        false,
                        limited
                                ? Optional.of(config.gracePeriod().minus(config.criticalPodsGracePeriod()))
                                : Optional.empty(),
                        now)
                && stop(table, true, limited ? Optional.of(config.criticalPodsGracePeriod()) : Optional.empty(), now);
    }

    private static boolean stop(PodTable table, boolean critical, Optional<Duration> budget, Moment now) {
        boolean allStopped = true;
        for (PodEntry entry : table.all()) {
            PodSpec spec = entry.state.pod().spec();
            if (critical != spec.isCritical()) {
                continue;
            }
            if (entry.state.ending().isEmpty() && !Progress.isFinished(entry.state)) {
                Duration grace = budget.filter(it -> it.compareTo(spec.terminationGracePeriod()) < 0)
                        .orElse(spec.terminationGracePeriod());
                entry.state = Restarts.interrupted(entry.state).ended(Ending.Cause.SHUTDOWN, now, grace);
                table.wake(entry);
            }
            allStopped &= !entry.state.hasInstances();
        }
        return allStopped;
    }
}
