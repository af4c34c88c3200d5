package io.cglet.agent.report.status;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.cgroupfs.IdSet;
import java.util.List;
import java.util.Optional;

/**
 * A device that a container has.
 *
 * @param resource a device plugin's, or such as {@code claim:gpu}
 * @param message what its driver says of its health, if anything
 */
public record HeldDevice(
        String container,
        String resource,
        String id,
        DeviceHealth health,
        String message,
        IdSet numaNodes,
        Optional<OfClaim> claim) {
    /** Where a device of a ResourceClaim comes from. */
    public record OfClaim(NamespacedName key, String driver, String pool, String device, List<String> cdiDevices) {}

    /** Such as {@code example.com/gpu gpu-0: Healthy, NUMA node 1}. */
    public String describe() {
        return resource + " " + id + ": " + health + (numaNodes.isEmpty() ? "" : ", NUMA node " + numaNodes);
    }
}
