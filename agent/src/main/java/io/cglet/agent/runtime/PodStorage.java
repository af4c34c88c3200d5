package io.cglet.agent.runtime;

import io.cglet.agent.base.DiskUse;
import io.cglet.cgroupfs.Bytes;
import java.util.Map;

/**
 * The disk space that a runtime uses for one pod. The maps are by container.
 *
 * @param layers the writable layers, which are on the file system of the images; none while the runtime is down
 */
public record PodStorage(Map<String, Bytes> logs, Map<String, DiskUse> layers, DiskUse hostsFile) {
    public long bytesOf(String container) {
        return logs.getOrDefault(container, Bytes.ZERO).value()
                + layers.getOrDefault(container, DiskUse.NONE).bytes();
    }

    /** Logs are a few files for each container, so their inodes are left out. */
    public DiskUse inStateFolder() {
        return hostsFile.plus(
                new DiskUse(logs.values().stream().mapToLong(Bytes::value).sum(), 0));
    }
}
