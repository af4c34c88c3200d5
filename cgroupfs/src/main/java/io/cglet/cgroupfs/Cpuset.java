package io.cglet.cgroupfs;

/** The CPUs that a cgroup may run on, and the NUMA nodes that it may take memory from. Empty means its parent's. */
public record Cpuset(IdSet cpus, IdSet memoryNodes) {
    public static final Cpuset INHERITED = new Cpuset(IdSet.EMPTY, IdSet.EMPTY);
}
