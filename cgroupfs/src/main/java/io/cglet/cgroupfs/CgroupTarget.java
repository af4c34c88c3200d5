package io.cglet.cgroupfs;

/** A cgroup that should exist, and what it should hold. */
public record CgroupTarget(CgroupPath path, CgroupSettings settings) {}
