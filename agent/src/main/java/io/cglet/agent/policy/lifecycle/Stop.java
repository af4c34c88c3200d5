package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Container;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/**
 * A running container on its way to being stopped.
 *
 * @param since when it entered this stage
 * @param unhealthy whether a failed probe or hook is the cause
 */
public record Stop(Stage stage, Moment since, Moment deadline, boolean unhealthy) {
    public enum Stage {
        HOOK_DUE,
        HOOK_RUNNING,
        SIGNAL_DUE,
        SIGNALLED,
        KILLED
    }

    public static Stop begin(Optional<Container> spec, Moment now, Duration grace, boolean unhealthy) {
        boolean hasHook =
                spec.flatMap(container -> container.lifecycle().preStop()).isPresent();
        return new Stop(hasHook ? Stage.HOOK_DUE : Stage.SIGNAL_DUE, now, Termination.deadline(now, grace), unhealthy);
    }

    /** With no hook and no grace period. One that is under way keeps its stage. */
    static Stop atOnce(Optional<Stop> begun, Moment now) {
        return begun.filter(it -> it.stage != Stage.HOOK_DUE)
                .map(it -> new Stop(it.stage, it.since, now, it.unhealthy))
                .orElse(new Stop(Stage.SIGNAL_DUE, now, now, false));
    }

    public Stop at(Stage next, Moment now) {
        return new Stop(next, now, deadline, unhealthy);
    }
}
