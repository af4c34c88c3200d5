package io.cglet.cgroupfs;

/** A hint to read a cgroup again. It may come when nothing has changed, and several may come as one. */
public enum CgroupSignal {
    /** Someone wrote to a control file; cglet's own writes count too. */
    SETTINGS_WRITTEN,
    COUNTERS_ROSE
}
