package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.settings.ControlFiles;
import org.jspecify.annotations.Nullable;

/** Adds to a refusal the kernel's rule behind it, or what to do. */
final class Advice {
    static final String NO_INTERNAL_PROCESSES =
            "a v2 cgroup cannot both hold processes and enable controllers for its children";

    private Advice() {}

    static KernelException onWrite(KernelException e, String file) {
        String advice;
        if (file.equals(Directory.PROCS)) {
            advice = switch (e.errno()) {
                case EBUSY -> NO_INTERNAL_PROCESSES + "; move the process to a leaf";
                case EOPNOTSUPP ->
                    "an ancestor holds processes and enables controllers, which makes this cgroup invalid";
                case EACCES ->
                    "moving a process needs write access to the common ancestor of its old and its new"
                            + " cgroup; start cglet inside the delegated cgroup, or as root";
                case ENOSPC -> "its cpuset has no CPUs or no memory nodes; see cpuset.cpus and cpuset.mems";
                case EINVAL -> "kernel threads cannot be moved, nor real-time processes without a real-time budget";
                default -> null;
            };
        } else if (file.equals(V2Controllers.SUBTREE_CONTROL)) {
            advice = switch (e.errno()) {
                case EBUSY -> NO_INTERNAL_PROCESSES + ", nor disable one that a child still enables";
                case EINVAL -> "the cpu controller cannot be enabled above real-time processes";
                default -> null;
            };
        } else {
            advice = onSetting(e.errno(), file);
        }
        return with(e, advice);
    }

    private static @Nullable String onSetting(Errno errno, String file) {
        if (errno == Errno.ENODEV && (file.equals(ControlFiles.V2_IO_MAX) || file.startsWith("blkio."))) {
            return "IO limits need an existing whole disk, not a partition; lsblk -d lists the disks";
        }
        if (errno == Errno.EINVAL && file.equals(ControlFiles.V1_QUOTA)) {
            return "on cgroup v1 a CPU limit can be neither above that of an enclosing cgroup nor below that of one inside it";
        }
        return null;
    }

    static KernelException onCreate(KernelException e) {
        return with(
                e,
                switch (e.errno()) {
                    case EAGAIN -> "an ancestor's cgroup.max.depth or cgroup.max.descendants is reached";
                    case ENOMEM -> "the memory limit of an enclosing cgroup is too low to create a cgroup; raise it";
                    case ENOSPC -> "the kernel has run out of cgroup ids; see num_cgroups in /proc/cgroups";
                    case EEXIST -> "a control file has that name";
                    default -> null;
                });
    }

    static KernelException onRemove(KernelException e) {
        return with(
                e,
                e.errno() == Errno.EBUSY
                        ? "a process is still in it or still exiting, or it has gained a child"
                        : null);
    }

    private static KernelException with(KernelException e, @Nullable String particular) {
        if (particular != null) {
            return e.because(particular);
        }
        return switch (e.errno()) {
            case EACCES, EPERM ->
                e.because(
                        "this cgroup is not delegated to this user; run as root, or in a systemd unit with Delegate=yes");
            case EROFS ->
                e.because("the cgroup file system is mounted read-only; give a container a writable one,"
                        + " and a systemd unit ProtectControlGroups=no");
            default -> e;
        };
    }
}
