package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.Backing;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * One pod's own mount of an NFS export, or of a local volume that is a block device or has mount options. Each pod mounts
 * the source itself, and the kernel shares the file system between them, so no users need to be counted.
 */
record ClaimMount(Mounter mounter, Path point, Mounter.Progress progress) {

    static boolean isNeededFor(Backing volume) throws IOException {
        return volume.isNfs()
                || (volume.mounting().isPresent()
                        && (!volume.mounting().get().options().isEmpty()
                                || HostPaths.isBlockDevice(Path.of(volume.path()))));
    }

    /** What tells the folder, device or export from all others. */
    static Path sourceOf(Backing volume) throws IOException {
        if (volume.path().indexOf('\0') >= 0) {
            throw new IOException("its path has a NUL character");
        }
        if (volume.isNfs()) {
            return Path.of(volume.path());
        }
        boolean isDevice = volume.mounting().isPresent() && HostPaths.isBlockDevice(Path.of(volume.path()));
        return HostPaths.checked(volume.path(), isDevice ? "BlockDevice" : volume.type())
                .toRealPath();
    }

    boolean exists() throws IOException {
        return mounter.isMounted(point);
    }

    void remove() throws IOException {
        mounter.unmountAll(point);
    }

    /** As with a kubelet, a blank device is formatted unless the pod is only to read it. */
    Path make(Backing volume, boolean readOnly) throws IOException {
        if (exists()) {
            return point;
        }
        Path source = sourceOf(volume);
        Backing.Mounting how = volume.mounting().orElseThrow();
        Files.createDirectories(point);
        if (volume.isNfs()) {
            mounter.mount(volume.path(), point, how.fsType(), nfsOptions(how.options()));
        } else if (Files.isDirectory(source)) {
            mounter.mount(
                    source.toString(),
                    point,
                    "none",
                    Stream.concat(Stream.of("bind"), how.options().stream()).toList());
        } else {
            if (!readOnly && !how.options().contains("ro")) {
                mounter.formatIfBlank(source, how.fsType(), progress);
            }
            // The kernel has one mode for all mounts of a device. If another pod writes to it, only the container's
            // bind is read-only.
            boolean protects = readOnly && !mounter.isMountedWritable(source);
            mounter.mount(
                    source.toString(),
                    point,
                    how.fsType(),
                    Stream.concat(how.options().stream(), Stream.of("ro").filter(any -> protects))
                            .toList());
        }
        // With nofail, for one, mount(8) succeeds without a mount. The pod would then write to a folder that goes with
        // it.
        if (!exists()) {
            throw new IOException("mount succeeded, but " + volume.path() + " is not mounted; check its mountOptions");
        }
        return point;
    }

    /** cglet tries again itself, and says why meanwhile. mount.nfs would do so in silence, and with bg after the pod has gone. */
    private static List<String> nfsOptions(List<String> given) {
        return Stream.concat(Stream.of("retry=0"), given.stream().filter(it -> !it.equals("bg")))
                .toList();
    }
}
