package io.cglet.agent.pods.devices;

import io.cglet.agent.policy.resources.DeviceInventory;
import java.io.IOException;
import java.util.List;

/** Where devices and their holders are remembered between agents. What is saved has to outlast the agent, but not the boot. */
public interface DeviceCheckpoints {
    DeviceInventory loadInventory() throws IOException;

    void saveInventory(DeviceInventory inventory) throws IOException;

    List<PodDevices> load() throws IOException;

    void save(PodDevices pod) throws IOException;

    void delete(String podUid) throws IOException;
}
