package io.cglet.agent.policy.environment;

import io.cglet.agent.model.api.Quantity;
import java.util.Map;

/** What the downward API tells a pod of its node. Allocatable stands in for a limit that is not set. */
public record NodeFacts(String name, String address, Map<String, Quantity> allocatable) {}
