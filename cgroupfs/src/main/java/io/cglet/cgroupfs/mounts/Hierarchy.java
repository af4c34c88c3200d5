package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.CgroupPath;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One cgroup hierarchy, as a mount shows it.
 *
 * @param names what /proc/PID/cgroup calls it: v1 controllers or {@code name=systemd}; for v2, the empty string
 * @param root the cgroup that appears at the mount point; not the root if only a subtree is mounted
 */
public record Hierarchy(Set<String> names, Path mountPoint, CgroupPath root, boolean readOnly) {
    static final String UNIFIED = "";

    public Hierarchy {
        names = Set.copyOf(names);
    }

    /** Empty if the mount does not show that cgroup. */
    public Optional<Path> directory(CgroupPath path) {
        if (!path.startsWith(root)) {
            return Optional.empty();
        }
        List<String> below =
                path.names().subList(root.names().size(), path.names().size());
        return Optional.of(mountPoint.resolve(String.join("/", below)));
    }

    /** A process's place here, from the text of its /proc/PID/cgroup. Empty if removed or outside our namespace. */
    public Optional<CgroupPath> placeOf(String procCgroup) {
        for (String line : procCgroup.split("\n", -1)) {
            String[] fields = line.split(":", 3);
            if (fields.length == 3 && !Collections.disjoint(names, List.of(fields[1].split(",", -1)))) {
                return visible(fields[2]);
            }
        }
        return Optional.empty();
    }

    /** The kernel writes a cgroup outside the reader's namespace as "/..", and marks a removed one. */
    static Optional<CgroupPath> visible(String path) {
        return (path + "/").startsWith("/../") || path.endsWith(" (deleted)") || path.endsWith("//deleted")
                ? Optional.empty()
                : Optional.of(CgroupPath.of(path));
    }
}
