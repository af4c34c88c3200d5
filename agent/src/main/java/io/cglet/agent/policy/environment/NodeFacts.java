package io.cglet.agent.policy.environment;

import io.cglet.agent.model.api.Quantity;
import java.util.Map;
import java.util.Optional;

/** What the downward API tells a pod of its node. Allocatable stands in for a limit that is not set. */
public record NodeFacts(
        String name, String address, Optional<String> secondAddress, Map<String, Quantity> allocatable) {
    public NodeFacts(String name, String address, Map<String, Quantity> allocatable) {
        this(name, address, Optional.empty(), allocatable);
    }

    /** As {@code status.hostIPs} has them. */
    String addresses() {
        return address + secondAddress.map(it -> "," + it).orElse("");
    }
}
