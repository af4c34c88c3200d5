package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import java.io.IOException;

/** Holds a pod's containers to the mode of a volume, which only its claim's volume tells. */
final class VolumeModes {
    private VolumeModes() {}

    static void require(Pod pod, Volume volume, boolean block) throws IOException {
        if (block && pod.spec().allContainers().stream().anyMatch(it -> it.mounts(volume))) {
            throw new IOException("it has volumeMode Block, but is in volumeMounts; use volumeDevices");
        }
        if (!block && pod.spec().allContainers().stream().anyMatch(it -> it.hasAsDevice(volume))) {
            throw new IOException("it has volumeMode Filesystem, but is in volumeDevices; use volumeMounts");
        }
    }
}
