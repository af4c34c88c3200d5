package io.cglet.cgroupfs.mounts;

import java.nio.file.Path;
import java.util.List;

/**
 * How a mount namespace differs from the machine's. All paths are absolute.
 *
 * @param readOnlyRoot whether the machine's own mounts are read-only, other than /dev, /proc and /sys
 * @param workingDir is made if it is missing from a writable bind mount, as runc makes it
 */
public record MountLayout(List<Bind> binds, List<DeviceNode> devices, boolean readOnlyRoot, Path workingDir) {
    public MountLayout(List<Bind> binds, boolean readOnlyRoot, Path workingDir) {
        this(binds, List.of(), readOnlyRoot, workingDir);
    }

    /** A node for the same device as the source, which only this namespace has. It takes CAP_MKNOD. */
    public record DeviceNode(Path source, Path target, int uid, int gid, int mode) {
        /** Shows this file in its place. */
        public Bind from(Path file) {
            return new Bind(file, target, Access.READ_WRITE, Propagation.PRIVATE);
        }
    }

    public enum Access {
        READ_WRITE,
        /** The mounts below the source stay as they are. */
        READ_ONLY,
        RECURSIVE_READ_ONLY
    }

    /** Whether what the machine mounts below the source later shows in the namespace. Nothing goes the other way. */
    public enum Propagation {
        PRIVATE,
        SLAVE
    }

    public record Bind(Path source, Path target, Access access, Propagation propagation) {}
}
