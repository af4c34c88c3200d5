package io.cglet.agent.policy.lifecycle;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import java.util.Optional;

/**
 * The latest version of a pod that its source gave, with the defaults of its namespace and class.
 *
 * @param generation rises with each change of the spec
 * @param statusReason why this version is not, or not wholly, the one in force
 * @param written the pod without those defaults, if there were any
 * @param evictions how many times in a row it has been evicted
 * @param lastRun the version that was in force, while the pod waits to be admitted again. It returns as that one, since
 *     the latest may be an edit that was refused
 */
public record DesiredSpec(
        @JsonProperty("desired") DesiredPod latest,
        long generation,
        @JsonProperty("obstacle") Optional<StatusReason> statusReason,
        Optional<Pod> written,
        int evictions,
        Optional<Pod> lastRun) {
    static DesiredSpec of(DesiredPod given, Pod defaulted) {
        DesiredPod latest = given.with(defaulted);
        Optional<Pod> written = Optional.of(given.pod()).filter(pod -> !pod.equals(defaulted));
        return new DesiredSpec(latest, 1, Optional.empty(), written, 0, Optional.empty());
    }

    /** As its source gave it. */
    public DesiredPod given() {
        return written.map(latest::with).orElse(latest);
    }

    public DesiredSpec edited(DesiredPod given, Pod defaulted) {
        DesiredSpec next = of(given, defaulted);
        return latest.pod().hasSpecOf(defaulted)
                ? new DesiredSpec(next.latest, generation, statusReason, next.written, evictions, lastRun)
                : new DesiredSpec(next.latest, generation + 1, statusReason, next.written, 0, Optional.empty());
    }

    public DesiredSpec blockedBy(Optional<StatusReason> next) {
        return new DesiredSpec(latest, generation, next, written, evictions, lastRun);
    }

    DesiredSpec withEvictions(int next) {
        return new DesiredSpec(latest, generation, statusReason, written, next, lastRun);
    }

    public DesiredSpec withLastRun(Optional<Pod> next) {
        return new DesiredSpec(latest, generation, statusReason, written, evictions, next);
    }
}
