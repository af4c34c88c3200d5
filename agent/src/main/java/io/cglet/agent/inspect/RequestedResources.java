package io.cglet.agent.inspect;

import io.cglet.agent.policy.resources.Amounts;

/** What a workload asked for. As in Kubernetes, zero means none, and also that it cannot be told. */
public record RequestedResources(Amounts requests, Amounts limits) {}
