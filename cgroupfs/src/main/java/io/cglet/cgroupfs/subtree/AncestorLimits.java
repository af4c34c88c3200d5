package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Limit;

/** Limits that others have set above a subtree. Its pods cannot have more, whatever the machine has. */
public record AncestorLimits(Limit cpuMillis, Limit memoryBytes, Limit pids) {
    public static final AncestorLimits NONE = new AncestorLimits(Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED);
}
