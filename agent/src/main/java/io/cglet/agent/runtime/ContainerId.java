package io.cglet.agent.runtime;

import io.cglet.agent.model.api.NamespacedName;

/** One run of one container. */
public record ContainerId(String podUid, NamespacedName pod, String container, int attempt) {}
