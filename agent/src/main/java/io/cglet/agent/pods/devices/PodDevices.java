package io.cglet.agent.pods.devices;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.runtime.ContainerEdits;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The devices that device plugins have allocated to one pod. It is stored as it stands.
 *
 * @param bootId the boot in which they are the pod's. In any other, they are only those that it would like again
 */
public record PodDevices(String uid, NamespacedName pod, String bootId, List<Grant> grants) {
    /**
     * One container's devices of one resource.
     *
     * @param preStart whether the plugin wants a call before each start
     */
    public record Grant(
            String container, String resource, List<Device> devices, boolean preStart, ContainerEdits edits) {
        public List<String> ids() {
            return devices.stream().map(Device::id).toList();
        }
    }

    public Optional<Grant> grant(String container, String resource) {
        return grantsOf(container).filter(it -> it.resource().equals(resource)).findFirst();
    }

    public Stream<Grant> grantsOf(String container) {
        return grants.stream().filter(it -> it.container().equals(container));
    }

    public PodDevices with(List<Grant> next) {
        return new PodDevices(uid, pod, bootId, next);
    }

    /** As it is once the pod has stopped for a while. */
    public PodDevices givenBack() {
        return new PodDevices(uid, pod, "", grants);
    }

    public List<HeldDevice> held(DeviceInventory inventory) {
        List<HeldDevice> held = new ArrayList<>();
        for (Grant grant : grants) {
            Function<String, DeviceHealth> health = inventory.healthIn(grant.resource());
            grant.devices()
                    .forEach(it -> held.add(new HeldDevice(
                            grant.container(),
                            grant.resource(),
                            it.id(),
                            health.apply(it.id()),
                            "",
                            it.numaNodes(),
                            Optional.empty())));
        }
        return held;
    }
}
