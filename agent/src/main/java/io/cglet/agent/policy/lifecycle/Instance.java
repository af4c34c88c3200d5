package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * The run of a container that has not ended yet.
 *
 * @param attempt counts the container's runs from 0
 * @param actual the requests and limits that the kernel holds for it, which a resize may not have reached yet
 */
public record Instance(
        int attempt,
        Moment startedAt,
        Stage stage,
        boolean passesReadiness,
        Optional<Stop> stop,
        ResourceRequirements actual,
        OomTally oom) {

    public enum Stage {
        /** The runtime has been asked, and has not answered. */
        LAUNCHING,
        HOOK_DUE,
        HOOK_RUNNING,
        AWAITING_STARTUP_PROBE,
        STARTED
    }

    static Instance launching(int attempt, Moment now, ResourceRequirements resources) {
        return new Instance(attempt, now, Stage.LAUNCHING, false, Optional.empty(), resources, OomTally.NONE);
    }

    public Instance launched(Container spec, Moment at) {
        Instance running = new Instance(attempt, at, Stage.HOOK_DUE, false, stop, actual, oom);
        return spec.lifecycle().postStart().isPresent() ? running : running.pastHook(spec);
    }

    public Instance pastHook(Container spec) {
        return at(spec.startupProbe().isPresent() ? Stage.AWAITING_STARTUP_PROBE : Stage.STARTED)
                .withReadiness(spec.readinessProbe().isEmpty());
    }

    public Instance at(Stage next) {
        return new Instance(attempt, startedAt, next, passesReadiness, stop, actual, oom);
    }

    public Instance withReadiness(boolean passes) {
        return new Instance(attempt, startedAt, stage, passes, stop, actual, oom);
    }

    public Instance withStop(Stop next) {
        return new Instance(attempt, startedAt, stage, passesReadiness, Optional.of(next), actual, oom);
    }

    public Instance withActual(ResourceRequirements next) {
        return new Instance(attempt, startedAt, stage, passesReadiness, stop, next, oom);
    }

    public Instance withOom(OomTally next) {
        return new Instance(attempt, startedAt, stage, passesReadiness, stop, actual, next);
    }

    public boolean isReady() {
        return stage == Stage.STARTED && passesReadiness;
    }
}
