package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The cgroup that an agent without systemd was started in.
 *
 * @param procCgroup the text of its /proc/self/cgroup, which on v1 has a path for each hierarchy
 * @param mounts anchored so that {@code cgroup} stands for each of those paths
 */
record Origin(String procCgroup, CgroupMounts mounts, CgroupPath cgroup) {
    /** The leaf that takes the processes which v2 does not allow beside the subtree. All agents there share it. */
    static final String OTHERS = "cglet-others";

    static Origin ofThisProcess(CgroupMounts mounts) throws IOException {
        return of(Files.readString(Path.of("/proc/self/cgroup")), mounts);
    }

    static Origin of(String procCgroup, CgroupMounts mounts) throws KernelException {
        CgroupMounts anchored = mounts.anchoredAt(procCgroup);
        CgroupPath place = mounts.primary().placeOf(procCgroup).orElseThrow();
        // Started from a shell that an earlier claim has moved aside.
        boolean displaced = place.name().equals(OTHERS)
                && mounts.primary().directory(place.parent()).isPresent();
        return new Origin(procCgroup, anchored, displaced ? place.parent() : place);
    }

    /** The origin that an earlier agent recorded, if its subtree is still there. */
    static Optional<Origin> recorded(Path file, CgroupMounts mounts, SubtreeName name) throws IOException {
        try {
            return Optional.of(of(Files.readString(file), mounts))
                    .filter(origin -> Files.isDirectory(origin.folder().resolve(name.stem())));
        } catch (NoSuchFileException | KernelException notFromHere) {
            return Optional.empty();
        }
    }

    /** In the primary hierarchy. */
    Path folder() {
        return mounts.primary().directory(cgroup).orElseThrow();
    }

    List<Path> unwritableFolders() {
        return mounts.hierarchies().stream()
                .flatMap(hierarchy -> hierarchy.directory(cgroup).stream())
                .filter(folder -> !Files.isWritable(folder) || !Files.isWritable(folder.resolve("cgroup.procs")))
                .toList();
    }

    /** The machine's root is exempt from v2's rule. The root of a namespace is not, and has cgroup.events. */
    boolean forbidsProcessesBesideChildren() {
        return mounts.version() == CgroupVersion.V2 && Files.exists(folder().resolve("cgroup.events"));
    }
}
