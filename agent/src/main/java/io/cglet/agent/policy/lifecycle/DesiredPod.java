package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import java.util.Optional;

/**
 * A pod as a source or its controller wants it.
 *
 * @param origin where it was read, for people and for telling whose pod it is
 * @param revision that of the template which its controller made it from
 */
public record DesiredPod(Pod pod, String origin, Optional<Workload.Owner> owner, Optional<String> revision) {
    /** A pod that no controller here has made. */
    public DesiredPod(Pod pod, String origin) {
        this(pod, origin, Optional.empty(), Optional.empty());
    }

    public DesiredPod with(Pod version) {
        return new DesiredPod(version, origin, owner, revision);
    }

    public DesiredPod from(String source) {
        return new DesiredPod(pod, source, owner, revision);
    }

    /** Its owner, or else the pod itself. */
    public Workload.Id workload() {
        return owner.map(it -> it.in(pod.key().namespace()))
                .orElseGet(() -> new Workload.Id(Workload.Kind.POD, pod.key()));
    }
}
