package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.api.Pod;
import java.util.Optional;

/**
 * The latest version of a pod that its source gave, with the defaults of its namespace and class.
 *
 * @param generation rises with each change of the spec
 * @param obstacle why this version is not, or not wholly, the one in force
 * @param written the pod without those defaults, if there were any
 * @param evictions how many times in a row it has been evicted
 * @param lastRun the version that was in force, while the pod waits to be admitted again. It returns as that one, since
 *     the latest may be an edit that was refused
 */
public record Wish(
        DesiredPod desired,
        long generation,
        Optional<Obstacle> obstacle,
        Optional<Pod> written,
        int evictions,
        Optional<Pod> lastRun) {
    static Wish of(DesiredPod given, Pod defaulted) {
        return new Wish(
                new DesiredPod(defaulted, given.origin(), given.job(), given.owner()),
                1,
                Optional.empty(),
                Optional.of(given.pod()).filter(pod -> !pod.equals(defaulted)),
                0,
                Optional.empty());
    }

    /** As its source gave it. */
    public DesiredPod given() {
        return new DesiredPod(written.orElse(desired.pod()), desired.origin(), desired.job(), desired.owner());
    }

    public Wish edited(DesiredPod given, Pod defaulted) {
        Wish next = of(given, defaulted);
        boolean specChanged = !PodChanges.sameSpec(desired.pod(), defaulted);
        return new Wish(
                next.desired,
                specChanged ? generation + 1 : generation,
                obstacle,
                next.written,
                specChanged ? 0 : evictions,
                lastRun.filter(any -> !specChanged));
    }

    public Wish blockedBy(Optional<Obstacle> next) {
        return new Wish(desired, generation, next, written, evictions, lastRun);
    }

    Wish withEvictions(int next) {
        return new Wish(desired, generation, obstacle, written, next, lastRun);
    }

    public Wish withLastRun(Optional<Pod> next) {
        return new Wish(desired, generation, obstacle, written, evictions, next);
    }
}
