package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A kernel's hierarchies, and the part of them that may be changed.
 *
 * @param tops a cgroup may be changed only if it lies within every one of these
 * @param reclaiming cgroups whose memory limit is lowered for the moment in order to reclaim. All views of a kernel share
 *     it, and its monitor is held throughout a pass
 */
record Tree(Kernel kernel, CgroupMounts mounts, List<CgroupPath> tops, Set<CgroupPath> reclaiming) {

    Directory primary(CgroupPath path) {
        return new Directory(this, mounts.primary(), path);
    }

    Directory of(Controller controller, CgroupPath path) {
        return new Directory(this, mounts.hierarchyOf(controller).orElse(null), path);
    }

    /** Makes the cgroup and its missing ancestors in every hierarchy, and adds those that it made to {@code made}. */
    void make(CgroupPath path, Collection<CgroupPath> made) throws KernelException {
        for (Directory directory : everywhere(path)) {
            directory.make(made);
        }
        if (mounts.version() == CgroupVersion.V1) {
            Cpusets.fillIfEmpty(of(Controller.CPUSET, path));
        }
    }

    List<Directory> everywhere(CgroupPath path) {
        List<Directory> directories = new ArrayList<>();
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            directories.add(new Directory(this, hierarchy, path));
        }
        return directories;
    }

    boolean isOurs(CgroupPath path) {
        return tops.stream().allMatch(path::startsWith);
    }

    void requireOurs(CgroupPath path) throws KernelException {
        for (CgroupPath top : tops) {
            if (!path.startsWith(top)) {
                throw new KernelException(Errno.EPERM, "change the cgroup " + path)
                        .because("cglet keeps to the cgroups under " + top);
            }
        }
    }

    Tree confinedTo(CgroupPath top) {
        return new Tree(
                kernel, mounts, Stream.concat(tops.stream(), Stream.of(top)).toList(), reclaiming);
    }

    /** /proc/swaps has a heading and a line for each area, and is absent from a kernel built without swap. */
    boolean machineHasSwap() throws KernelException {
        Path swaps = Path.of("/proc/swaps");
        return kernel.exists(swaps) && kernel.read(swaps).lines().count() > 1;
    }
}
