package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.stats.Fields;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One cgroup in one hierarchy. Every write and every kill goes through here, so this is where confinement is checked.
 * Where the hierarchy is not mounted or does not show the cgroup, it reads as absent.
 */
final class Directory {
    static final String PROCS = "cgroup.procs";

    private final Tree tree;
    private final @Nullable Hierarchy hierarchy;
    private final CgroupPath path;
    private final @Nullable Path location;

    Directory(Tree tree, @Nullable Hierarchy hierarchy, CgroupPath path) {
        this.tree = tree;
        this.hierarchy = hierarchy;
        this.path = path;
        this.location = hierarchy == null ? null : hierarchy.directory(path).orElse(null);
    }

    CgroupPath path() {
        return path;
    }

    Directory parent() {
        return new Directory(tree, hierarchy, path.parent());
    }

    Path location() throws KernelException {
        if (location == null) {
            throw new KernelException(Errno.ENOENT, "reach the cgroup " + path)
                    .because(
                            hierarchy == null
                                    ? "its controller is not mounted"
                                    : hierarchy.mountPoint() + " shows only " + hierarchy.root()
                                            + " and what is below");
        }
        return location;
    }

    boolean exists() {
        return location != null && tree.kernel().exists(location);
    }

    boolean has(String file) {
        return location != null && tree.kernel().exists(location.resolve(file));
    }

    /** Without the last newline; empty if the file or the cgroup is absent. */
    Optional<String> read(String file) throws KernelException {
        try {
            return location == null
                    ? Optional.empty()
                    : Optional.of(tree.kernel().read(location.resolve(file)).strip());
        } catch (KernelException e) {
            // A threaded cgroup has a cgroup.procs that cannot be read; its domain lists the processes.
            if (isAbsence(e) || e.errno() == Errno.EOPNOTSUPP) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** A file of one number; zero if it is absent. */
    long number(String file) throws KernelException {
        return Long.parseLong(read(file).orElse("0"));
    }

    /** The sum of these keys in a file of {@code KEY NUMBER} lines. One that this kernel does not report counts as zero. */
    long statistic(String file, String... keys) throws KernelException {
        String text = read(file).orElse("");
        return Arrays.stream(keys).mapToLong(key -> Fields.keyed(text, key)).sum();
    }

    void write(String file, String text) throws KernelException {
        tree.requireOurs(path);
        Path target = location().resolve(file);
        try {
            tree.kernel().write(target, text);
        } catch (KernelException e) {
            throw Advice.onWrite(e, file);
        }
    }

    /** Returns false if the file or the cgroup is absent. */
    boolean writeIfPresent(String file, String text) throws KernelException {
        try {
            write(file, text);
            return true;
        } catch (KernelException e) {
            if (isAbsence(e)) {
                return false;
            }
            throw e;
        }
    }

    /** Makes it and its missing ancestors, and adds those that it made to {@code made}. */
    void make(Collection<CgroupPath> made) throws KernelException {
        if (exists()) {
            return;
        }
        tree.requireOurs(path);
        Path directory = location();
        if (!path.isRoot()) {
            parent().make(made);
        }
        try {
            tree.kernel().mkdir(directory);
            made.add(path);
        } catch (KernelException e) {
            if (e.errno() != Errno.EEXIST || !has(PROCS)) {
                throw Advice.onCreate(e);
            }
        }
    }

    void remove() throws KernelException {
        tree.requireOurs(path);
        try {
            tree.kernel().rmdir(location());
        } catch (KernelException e) {
            if (!isAbsence(e)) {
                throw Advice.onRemove(e);
            }
        }
    }

    List<Directory> children() throws KernelException {
        List<Directory> children = new ArrayList<>();
        try {
            for (String name :
                    location == null ? List.<String>of() : tree.kernel().directories(location)) {
                children.add(new Directory(tree, hierarchy, path.child(name)));
            }
        } catch (KernelException e) {
            if (!isAbsence(e)) {
                throw e;
            }
        }
        return children;
    }

    /** Itself and all below it, parents first; empty if it is absent. */
    List<Directory> subtree() throws KernelException {
        List<Directory> all = new ArrayList<>(exists() ? List.of(this) : List.of());
        for (int i = 0; i < all.size(); i++) {
            all.addAll(all.get(i).children());
        }
        return all;
    }

    /** Leaves out the 0 that stands for a process of another PID namespace: to kill(2) it would mean our own group. */
    List<Integer> processes() throws KernelException {
        return read(PROCS)
                .orElse("")
                .lines()
                .map(Integer::valueOf)
                .filter(pid -> pid > 0)
                .toList();
    }

    /** Kills the processes of the subtree that are not yet in {@code signalled}, and says whether there were any. */
    boolean killUnsignalled(Set<Integer> signalled) throws KernelException {
        tree.requireOurs(path);
        int before = signalled.size();
        for (Directory directory : subtree()) {
            for (int pid : directory.processes()) {
                if (signalled.add(pid)) {
                    tree.kernel().kill(pid);
                }
            }
        }
        return signalled.size() > before;
    }

    /** ENODEV comes from a file that was open when its cgroup was removed. */
    static boolean isAbsence(KernelException e) {
        return e.errno() == Errno.ENOENT || e.errno() == Errno.ENODEV || e.errno() == Errno.ENOTDIR;
    }
}
