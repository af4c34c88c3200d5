package io.cglet.agent.policy.service;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Service;
import java.util.Map;
import java.util.Optional;

/**
 * A Service with the address and the node ports that it holds. It is stored as it stands.
 *
 * @param clusterIp empty for a headless one
 * @param nodePorts by the name of the port
 */
public record AllocatedService(
        Service service,
        String uid,
        long createdEpochMillis,
        Optional<String> clusterIp,
        Map<String, Integer> nodePorts) {
    public NamespacedName key() {
        return service.key();
    }

    public Optional<Integer> nodePortOf(Service.Port port) {
        return Optional.ofNullable(nodePorts.get(port.name()));
    }
}
