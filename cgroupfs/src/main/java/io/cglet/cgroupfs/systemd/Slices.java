package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.CgroupPath;

/** Names of slices, each of which repeats its ancestors': {@code a.slice/a-b.slice}. */
public final class Slices {
    private static final String SUFFIX = ".slice";

    private Slices() {}

    public static boolean isSlice(CgroupPath path) {
        return path.name().endsWith(SUFFIX);
    }

    public static boolean isScope(CgroupPath path) {
        return path.name().endsWith(".scope");
    }

    /** A dash in the name would mean another level, so it becomes an underscore. */
    public static CgroupPath child(CgroupPath slice, String name) {
        return slice.child(stem(slice) + "-" + name.replace('-', '_') + SUFFIX);
    }

    /** The name that {@link #child} was given, if that had no underscore. */
    public static String ownName(CgroupPath slice) {
        String stem = stem(slice);
        return stem.substring(stem.lastIndexOf('-') + 1).replace('_', '-');
    }

    private static String stem(CgroupPath slice) {
        return slice.name().substring(0, slice.name().length() - SUFFIX.length());
    }
}
