package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.Grants;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * One pod's own mount of a local volume that is a block device, or that has mount options. Each pod mounts the device
 * itself, and the kernel shares the file system between them, so no users need to be counted.
 */
record ClaimMount(Mounter mounter, Path point) {
    static boolean isNeededFor(Grants.Claim claim) throws IOException {
        return claim.mounting().isPresent()
                && (!claim.mounting().get().options().isEmpty() || HostPaths.isBlockDevice(Path.of(claim.path())));
    }

    /** The folder or device behind a claim. */
    static Path sourceOf(Grants.Claim claim) throws IOException {
        boolean isDevice = claim.mounting().isPresent() && HostPaths.isBlockDevice(Path.of(claim.path()));
        return HostPaths.checked(claim.path(), isDevice ? "BlockDevice" : claim.type())
                .toRealPath();
    }

    boolean exists() throws IOException {
        return mounter.isMounted(point);
    }

    /** As with a kubelet, a blank device is formatted unless the pod is only to read it. */
    Path make(Path source, Grants.Mounting how, boolean readOnly) throws IOException {
        if (exists()) {
            return point;
        }
        Files.createDirectories(point);
        if (Files.isDirectory(source)) {
            mounter.mount(
                    source,
                    point,
                    "none",
                    Stream.concat(Stream.of("bind"), how.options().stream()).toList());
        } else {
            if (!readOnly && !how.options().contains("ro")) {
                mounter.formatIfBlank(source, how.fsType());
            }
            mounter.mount(source, point, how.fsType(), how.options());
        }
        return point;
    }
}
