package io.cglet.cgroupfs;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Where a cgroup is within its hierarchy, as /proc/PID/cgroup shows it. Not a path in the file system. */
public record CgroupPath(List<String> names) implements Comparable<CgroupPath> {
    public static final CgroupPath ROOT = new CgroupPath(List.of());

    public CgroupPath {
        names = List.copyOf(names);
        for (String name : names) {
            if (name.isEmpty()
                    || name.equals(".")
                    || name.equals("..")
                    || name.indexOf('/') >= 0
                    || name.indexOf('\n') >= 0
                    || name.indexOf('\0') >= 0) {
                throw new IllegalArgumentException("\"" + name + "\" cannot name a cgroup");
            }
        }
    }

    public static CgroupPath of(String path) {
        if (!path.startsWith("/")) {
            throw new IllegalArgumentException("the cgroup path \"" + path + "\" must start with /");
        }
        return path.equals("/")
                ? ROOT
                : new CgroupPath(List.of(path.substring(1).split("/", -1)));
    }

    public CgroupPath child(String name) {
        List<String> longer = new ArrayList<>(names);
        longer.add(name);
        return new CgroupPath(longer);
    }

    /** The root is its own parent. */
    public CgroupPath parent() {
        return isRoot() ? this : new CgroupPath(names.subList(0, names.size() - 1));
    }

    /** Empty for the root. */
    public String name() {
        return isRoot() ? "" : names.get(names.size() - 1);
    }

    public boolean isRoot() {
        return names.isEmpty();
    }

    /** Whether this is {@code ancestor} or lies below it. */
    public boolean startsWith(CgroupPath ancestor) {
        int depth = ancestor.names.size();
        return depth <= names.size() && names.subList(0, depth).equals(ancestor.names);
    }

    /** Puts a parent before its children, and keeps a subtree together. */
    @Override
    public int compareTo(CgroupPath other) {
        for (int i = 0; i < Math.min(names.size(), other.names.size()); i++) {
            int order = names.get(i).compareTo(other.names.get(i));
            if (order != 0) {
                return order;
            }
        }
        return names.size() - other.names.size();
    }

    @Override
    public String toString() {
        return "/" + String.join("/", names);
    }

    /** Whether a cgroup of this name could collide with a control file. All but v1's three oldest have a dot. */
    public static boolean mayClashWithFile(String name) {
        return name.contains(".")
                || Set.of("tasks", "notify_on_release", "release_agent").contains(name);
    }
}
