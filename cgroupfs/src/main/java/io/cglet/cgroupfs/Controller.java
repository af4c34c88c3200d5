package io.cglet.cgroupfs;

import java.util.Locale;

/** The kernel's controllers that cglet uses. */
public enum Controller {
    CPU,
    /** v1 alone; on v2 every cgroup counts its CPU time. */
    CPUACCT,
    MEMORY,
    PIDS,
    IO,
    HUGETLB,
    CPUSET,
    /** v1 alone; on v2 every cgroup can be frozen. */
    FREEZER;

    /** The name in mount options and in lists of controllers. */
    public String kernelName(CgroupVersion version) {
        return this == IO && version == CgroupVersion.V1 ? "blkio" : name().toLowerCase(Locale.ROOT);
    }
}
