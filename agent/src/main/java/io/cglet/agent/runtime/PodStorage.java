package io.cglet.agent.runtime;

import io.cglet.agent.base.DiskUse;
import io.cglet.cgroupfs.Bytes;
import java.util.Map;

/**
 * The disk space that a runtime uses for one pod. The maps are by container.
 *
 * @param layers the writable layers, which are on the file system of the images; none while the runtime is down
 * @param logsElsewhere the part of the logs that is on another file system than the state folder
 */
public record PodStorage(Map<String, Bytes> logs, Map<String, DiskUse> layers, DiskUse hostsFile, Bytes logsElsewhere) {
    /** With every log on the state folder's file system. */
    public PodStorage(Map<String, Bytes> logs, Map<String, DiskUse> layers, DiskUse hostsFile) {
        this(logs, layers, hostsFile, Bytes.ZERO);
    }

    public long bytesOf(String container) {
        return logs.getOrDefault(container, Bytes.ZERO).value()
                + layers.getOrDefault(container, DiskUse.NONE).bytes();
    }

    /** Logs are a few files for each container, so their inodes are left out. */
    public DiskUse outsideLayers() {
        return hostsFile.plus(
                new DiskUse(logs.values().stream().mapToLong(Bytes::value).sum(), 0));
    }

    /** What an eviction frees of the state folder's file system. */
    public DiskUse onStateDisk() {
        return outsideLayers().plus(new DiskUse(-logsElsewhere.value(), 0));
    }
}
