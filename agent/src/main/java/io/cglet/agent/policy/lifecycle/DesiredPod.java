package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import java.util.Optional;

/**
 * A pod as a source wants it.
 *
 * @param origin where it was read, for people and for telling whose pod it is
 */
public record DesiredPod(Pod pod, String origin, Optional<Workload.JobLimits> job, Optional<Workload.Owner> owner) {}
