package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Limit;

/** Limits that others have set above a subtree. Its pods cannot have more, whatever the machine has. */
public record Ceiling(Limit cpuMillis, Limit memoryBytes, Limit pids) {
    public static final Ceiling NONE = new Ceiling(Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED);
}
