package io.cglet.agent.pods;

import io.cglet.agent.pods.devices.DeviceCheckpoints;
import io.cglet.agent.pods.devices.PodDevices;
import io.cglet.agent.policy.resources.DeviceInventory;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Outlives agents, and is on the same disk as the pods' checkpoints. */
final class MemoryDevices implements DeviceCheckpoints {
    final Map<String, PodDevices> files = new TreeMap<>();
    private final MemoryCheckpoints disk;
    private DeviceInventory inventory = DeviceInventory.NONE;

    MemoryDevices(MemoryCheckpoints disk) {
        this.disk = disk;
    }

    private void requireSpace() throws IOException {
        if (disk.full) {
            throw new IOException("No space left on device");
        }
    }

    @Override
    public DeviceInventory loadInventory() {
        return inventory;
    }

    @Override
    public void saveInventory(DeviceInventory next) throws IOException {
        requireSpace();
        inventory = next;
    }

    @Override
    public List<PodDevices> load() {
        return List.copyOf(files.values());
    }

    @Override
    public void save(PodDevices pod) throws IOException {
        requireSpace();
        files.put(pod.uid(), pod);
    }

    @Override
    public void delete(String podUid) {
        files.remove(podUid);
    }
}
