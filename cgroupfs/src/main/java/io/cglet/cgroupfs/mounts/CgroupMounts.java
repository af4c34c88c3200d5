package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Where this machine's cgroups are mounted. Finding out writes nothing and loads no native code.
 *
 * @param hierarchies those that cglet uses. On v1 that of memory comes first, and those by which systemd tells units
 *     apart are included: a process left behind there would be stopped with the unit that started it
 * @param unused the other v1 hierarchies, where a container runtime makes a container's ancestors and leaves them
 */
public record CgroupMounts(Mode mode, List<Hierarchy> hierarchies, List<Hierarchy> unused) {
    private static final List<String> V1_LIMITING = List.of("memory", "cpu", "pids", "blkio");
    private static final List<String> V1_HELPING = List.of("cpuacct", "freezer");
    /** Rarely needed, so one that cannot be written is passed over. */
    private static final List<String> V1_OPTIONAL = List.of("cpuset", "hugetlb");

    private static final String SYSTEMD = "name=systemd";

    public enum Mode {
        V1,
        /** The controllers are on v1, beside a v2 hierarchy that only tracks processes. */
        HYBRID,
        V2
    }

    public CgroupMounts {
        hierarchies = List.copyOf(hierarchies);
        unused = List.copyOf(unused);
    }

    public CgroupMounts(Mode mode, List<Hierarchy> hierarchies) {
        this(mode, hierarchies, List.of());
    }

    /** Fails with ENOENT, and says what to do, if no usable cgroup file system is mounted. */
    public static CgroupMounts detect() throws KernelException {
        return parse(readProc("mountinfo"), readProc("cgroup"));
    }

    private static String readProc(String name) throws KernelException {
        Path file = Path.of("/proc/self", name);
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (NoSuchFileException e) {
            throw new KernelException(Errno.ENOENT, "read " + file)
                    .because("cglet needs Linux with cgroups, and /proc mounted");
        } catch (IOException e) {
            throw new KernelException(Errno.EIO, "read " + file).because(e.toString());
        }
    }

    /** From the text of /proc/self/mountinfo and of /proc/self/cgroup. */
    public static CgroupMounts parse(String mountinfo, String ownCgroups) throws KernelException {
        List<Mount> table = Mount.parseAll(mountinfo);
        List<Hierarchy> candidates = new ArrayList<>();
        boolean fromOtherNamespace = false;
        for (Mount mount : table) {
            Set<String> names = namesOf(mount);
            if (!names.isEmpty() && mount.isReachable(table)) {
                Optional<CgroupPath> root = Hierarchy.visible(mount.root());
                fromOtherNamespace |= root.isEmpty();
                if (root.isPresent()) {
                    candidates.add(new Hierarchy(names, Path.of(mount.point()), root.get(), mount.readOnly()));
                }
            }
        }
        Set<Hierarchy> v1 = best(candidates, V1_LIMITING, ownCgroups);
        Set<Hierarchy> unified = best(candidates, List.of(Hierarchy.UNIFIED), ownCgroups);
        if (!v1.isEmpty()) {
            v1.addAll(best(candidates, V1_HELPING, ownCgroups));
            Set<Hierarchy> optional = best(candidates, V1_OPTIONAL, ownCgroups);
            optional.addAll(best(candidates, List.of(SYSTEMD, Hierarchy.UNIFIED), ownCgroups));
            for (Hierarchy hierarchy : optional) {
                if (!hierarchy.readOnly() && shows(hierarchy, ownCgroups)) {
                    v1.add(hierarchy);
                }
            }
            return new CgroupMounts(unified.isEmpty() ? Mode.V1 : Mode.HYBRID, List.copyOf(v1), unused(table));
        }
        if (!unified.isEmpty()) {
            return new CgroupMounts(Mode.V2, List.copyOf(unified));
        }
        throw new KernelException(Errno.ENOENT, "find a cgroup file system")
                .because(
                        (fromOtherNamespace ? "the mounted one belongs to another cgroup namespace" : "none is mounted")
                                + "; mount one with: mount -t cgroup2 none /sys/fs/cgroup");
    }

    private static List<Hierarchy> unused(List<Mount> table) {
        return table.stream()
                .filter(mount -> mount.type().equals("cgroup") && namesOf(mount).isEmpty())
                .filter(mount -> mount.root().equals("/") && !mount.readOnly())
                .map(mount -> new Hierarchy(Set.of(), Path.of(mount.point()), CgroupPath.ROOT, false))
                .toList();
    }

    private static Set<String> namesOf(Mount mount) {
        if (mount.type().equals("cgroup2")) {
            return Set.of(Hierarchy.UNIFIED);
        }
        Set<String> names = new HashSet<>();
        if (mount.type().equals("cgroup")) {
            for (String option : mount.options()) {
                if (V1_LIMITING.contains(option)
                        || V1_HELPING.contains(option)
                        || V1_OPTIONAL.contains(option)
                        || option.equals(SYSTEMD)) {
                    names.add(option);
                }
            }
        }
        return names;
    }

    /** One mount for each of the names; co-mounted controllers share theirs. */
    private static Set<Hierarchy> best(List<Hierarchy> candidates, List<String> names, String ownCgroups) {
        Comparator<Hierarchy> bestFirst = Comparator.comparing((Hierarchy mount) -> !shows(mount, ownCgroups))
                .thenComparing(Hierarchy::readOnly)
                .thenComparing(mount -> mount.root().names().size())
                .thenComparing(mount -> !mount.mountPoint().startsWith("/sys/fs/cgroup"));
        Set<Hierarchy> chosen = new LinkedHashSet<>();
        for (String name : names) {
            candidates.stream()
                    .filter(mount -> mount.names().contains(name))
                    .min(bestFirst)
                    .ifPresent(chosen::add);
        }
        return chosen;
    }

    private static boolean shows(Hierarchy mount, String ownCgroups) {
        return mount.placeOf(ownCgroups).flatMap(mount::directory).isPresent();
    }

    public CgroupVersion version() {
        return mode == Mode.V2 ? CgroupVersion.V2 : CgroupVersion.V1;
    }

    /** The only hierarchy on v2; on v1 the one whose paths stand for all. */
    public Hierarchy primary() {
        return hierarchies.get(0);
    }

    /** Where the controller's files would be. On v2 that does not mean that it is available. */
    public Optional<Hierarchy> hierarchyOf(Controller controller) {
        String name = mode == Mode.V2 ? Hierarchy.UNIFIED : controller.kernelName(CgroupVersion.V1);
        for (Hierarchy hierarchy : hierarchies) {
            if (hierarchy.names().contains(name)) {
                return Optional.of(hierarchy);
            }
        }
        return Optional.empty();
    }

    /**
     * Mounts in which a process's path in the primary hierarchy, and so every path below it, stands in each hierarchy
     * for the cgroup that the process is in there. For nesting under a process that v1 has at different paths. Takes
     * the text of its /proc/PID/cgroup.
     */
    public CgroupMounts anchoredAt(String procCgroup) throws KernelException {
        CgroupPath anchor = shownPlace(primary(), procCgroup);
        List<Hierarchy> anchored = new ArrayList<>();
        for (Hierarchy hierarchy : hierarchies) {
            CgroupPath place = shownPlace(hierarchy, procCgroup);
            anchored.add(
                    place.equals(anchor)
                            ? hierarchy
                            : new Hierarchy(
                                    hierarchy.names(),
                                    hierarchy.directory(place).orElseThrow(),
                                    anchor,
                                    hierarchy.readOnly()));
        }
        return new CgroupMounts(mode, anchored);
    }

    private static CgroupPath shownPlace(Hierarchy hierarchy, String procCgroup) throws KernelException {
        if (!shows(hierarchy, procCgroup)) {
            throw new KernelException(Errno.ENOENT, "find the process's cgroup under " + hierarchy.mountPoint())
                    .because("that mount shows only " + hierarchy.root() + "; mount the hierarchy again");
        }
        return hierarchy.placeOf(procCgroup).orElseThrow();
    }
}
