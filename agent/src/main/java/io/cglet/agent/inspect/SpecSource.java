package io.cglet.agent.inspect;

import io.cglet.agent.model.api.Pod;

/**
 * A pod's spec.
 *
 * @param origin where it was read, for people
 */
public record SpecSource(Pod pod, String origin) {}
