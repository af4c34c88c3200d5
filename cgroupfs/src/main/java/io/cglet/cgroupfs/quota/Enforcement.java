package io.cglet.cgroupfs.quota;

/** Whom the kernel holds to a project's hard limit. */
public enum Enforcement {
    NONE,

    /** The kernel's generic quota code, which ext4 uses, lets a process with that capability pass any limit. */
    EXCEPT_CAP_SYS_RESOURCE,

    /** XFS has quota code of its own, which exempts nobody. */
    ALL
}
