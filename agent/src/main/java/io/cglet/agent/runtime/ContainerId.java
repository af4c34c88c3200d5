package io.cglet.agent.runtime;

import io.cglet.agent.model.api.PodKey;

/** One run of one container. */
public record ContainerId(String podUid, PodKey pod, String container, int attempt) {}
