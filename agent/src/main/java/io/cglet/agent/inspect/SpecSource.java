package io.cglet.agent.inspect;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.PodState;

/**
 * A pod's spec.
 *
 * @param origin where it was read, for people
 */
public record SpecSource(Pod pod, String origin) {
    static SpecSource of(PodState pod) {
        return new SpecSource(pod.pod(), pod.desired().latest().origin());
    }
}
