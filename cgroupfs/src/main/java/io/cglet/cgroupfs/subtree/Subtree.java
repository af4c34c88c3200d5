package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** The cgroups that are delegated to cglet. They and their processes outlive the agent unless it releases them. */
public interface Subtree {
    /** Refuses to write or kill outside the subtree. */
    Cgroups cgroups();

    /** The parent of all pods. It exists and holds no process of its own. */
    CgroupPath root();

    /** A leaf beside {@link #root} for the shims, which supervise containers. Its limits are the caller's to set. */
    CgroupPath shims();

    /** Completes when systemd has been told all that was written so far, if the cgroups are its units. */
    default CompletableFuture<Void> settled() {
        return CompletableFuture.completedFuture(null);
    }

    /** The tightest limits above {@link #root} as they are now. */
    AncestorLimits ancestorLimits() throws IOException;

    /**
     * Gives the systemd units above {@link #root} this weight and memory protection, so that they do not undercut the
     * pods. May block. Does nothing without systemd, where those cgroups are someone else's.
     */
    void protect(CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow) throws IOException;

    /**
     * Gets the hugetlb controller for {@link #root}, if it can. systemd does not know that one and never delegates it,
     * so this enables it in the cgroups above, which limits nothing there.
     */
    void obtainHugePages();

    /** Holds a cgroup outside the subtree to a reservation, unless it uses more memory than that. May block. */
    void reserve(Reservation reservation) throws IOException;

    /** One line for people: where the subtree is and how it came to be ours. */
    String description();

    /** For when all pods are gone. Kills what is left, and leaves no process, cgroup, unit or drop-in. Blocks. */
    void release() throws IOException;
}
