package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Pod;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A pod as a source wants it.
 *
 * @param origin where it was read, for people and for telling whose pod it is
 */
public record DesiredPod(Pod pod, String origin, Optional<JobRules> job, Optional<Owner> owner) {
    /** The workload whose template the pod is made from, such as a Deployment. */
    public record Owner(String kind, String name) {}

    /** A Job's pod is retried in place until it has failed more than {@code backoffLimit} times. */
    public record JobRules(int backoffLimit, OptionalLong activeDeadlineSeconds) {}
}
