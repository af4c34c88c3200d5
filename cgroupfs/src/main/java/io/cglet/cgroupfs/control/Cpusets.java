package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.settings.ControlFiles;
import java.util.List;
import java.util.Optional;

/** The rules of the cpuset controller, in which a cgroup's values must lie within its parent's. */
final class Cpusets {
    private static final List<String> FILES = List.of(ControlFiles.CPUSET_MEMS, ControlFiles.CPUSET_CPUS);

    private Cpusets() {}

    /** What the cgroup may use, or would if it were made. */
    static Cpuset effective(Tree tree, CgroupPath path) throws KernelException {
        Directory directory = tree.of(Controller.CPUSET, path);
        return new Cpuset(
                IdSet.parse(effective(tree, directory, ControlFiles.CPUSET_CPUS)),
                IdSet.parse(effective(tree, directory, ControlFiles.CPUSET_MEMS)));
    }

    private static String effective(Tree tree, Directory directory, String file) throws KernelException {
        String text = directory
                .read(tree.mounts().version() == CgroupVersion.V2 ? file + ".effective" : file)
                .orElse("");
        return text.isEmpty() && !directory.path().isRoot() ? effective(tree, directory.parent(), file) : text;
    }

    /** A new v1 cpuset is empty, and takes no process until it is filled. Does nothing where there is no such file. */
    static void fillIfEmpty(Directory directory) throws KernelException {
        for (String file : FILES) {
            if (directory.read(file).equals(Optional.of(""))
                    && !directory.path().isRoot()) {
                fillIfEmpty(directory.parent());
                directory.write(file, directory.parent().read(file).orElse(""));
            }
        }
    }

    /** The kernel does not let a cgroup with processes empty a set, so one that is no longer wanted gets its parent's. */
    static void settle(Tree tree, Differences files) {
        Directory own = tree.of(Controller.CPUSET, files.path());
        if (!files.owns(Setting.CPUSET) || !own.has(ControlFiles.CPUSET_CPUS)) {
            return;
        }
        for (String file : FILES) {
            files.attempt(Setting.CPUSET, () -> {
                if (!files.wants(file) && !own.read(file).orElse("").isEmpty()) {
                    files.compare(new ControlValue(Setting.CPUSET, file, effective(tree, own.parent(), file), true));
                }
            });
            files.settle(file);
        }
    }
}
