package io.cglet.agent.lifecycle;

import java.util.Optional;

/**
 * The latest version of a pod that its source gave.
 *
 * @param generation rises with each change of the spec
 * @param obstacle why this version is not, or not wholly, the one in force
 */
public record Wish(DesiredPod desired, long generation, Optional<Obstacle> obstacle) {
    public Wish edited(DesiredPod next) {
        boolean specChanged = !PodChanges.sameSpec(desired.pod(), next.pod());
        return new Wish(next, specChanged ? generation + 1 : generation, obstacle);
    }

    public Wish blockedBy(Optional<Obstacle> next) {
        return new Wish(desired, generation, next);
    }
}
