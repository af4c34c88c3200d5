package io.cglet.agent.policy.lifecycle;

import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The OOM kills in one run of a container, and whether they explain its end. */
public record OomTally(long kills, Optional<Moment> lastAt, Reach reach) {
    /** The most that a kill is known to have taken. */
    public enum Reach {
        WORKER,
        MAIN_PROCESS,
        CONTAINER
    }

    public static final OomTally NONE = new OomTally(0, Optional.empty(), Reach.WORKER);

    /** A wrapper whose only child was killed fails within this; a failure after it has some other cause. */
    private static final Duration AFTERMATH = Duration.ofSeconds(1);

    public OomTally risenTo(long total, Moment now, Reach latest) {
        return new OomTally(total, Optional.of(now), Collections.max(List.of(reach, latest)));
    }

    /** The exit code alone cannot tell: any SIGKILL gives 137, and a container may outlive a worker's kill. */
    public boolean explains(int exitCode, Moment finishedAt) {
        return switch (reach) {
            case CONTAINER -> true;
            case MAIN_PROCESS -> exitCode != 0;
            case WORKER -> exitCode != 0 && lastAt.stream().anyMatch(at -> finishedAt.isBefore(at.plus(AFTERMATH)));
        };
    }
}
