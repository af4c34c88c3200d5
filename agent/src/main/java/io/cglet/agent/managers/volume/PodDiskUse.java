package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import java.util.Map;

/**
 * What a pod's containers have written to the files that they share.
 *
 * @param emptyDirs those on disk, by the volume's name
 */
public record PodDiskUse(Map<String, DiskUse> emptyDirs, DiskUse hostsFile) {
    public static final PodDiskUse NONE = new PodDiskUse(Map.of(), DiskUse.NONE);

    /** All of it counts toward the pod's limit of ephemeral storage. */
    public DiskUse total() {
        return emptyDirs.values().stream().reduce(hostsFile, DiskUse::plus);
    }
}
