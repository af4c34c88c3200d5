package io.cglet.cgroupfs;

import java.util.List;
import java.util.Optional;

/** What one pass of {@link Cgroups#converge} did, and what it could not do. */
public record Convergence(
        List<CgroupPath> created, List<Change> changes, List<HeldBack> heldBack, List<Failure> failures) {

    public Convergence {
        created = List.copyOf(created);
        changes = List.copyOf(changes);
        heldBack = List.copyOf(heldBack);
        failures = List.copyOf(failures);
    }

    /** A file that was written: what it held, and what was put there. New cgroups have changes too, from their defaults. */
    public record Change(CgroupPath path, Setting setting, String file, String from, String to) {}

    /** A memory limit that was not written because more is in use; see {@link Cgroups#reclaimTo}. */
    public record HeldBack(CgroupPath path, Bytes usage, Bytes wanted) {}

    /** A setting that is not in force or, without a setting, a cgroup that could not be made. */
    public record Failure(CgroupPath path, Optional<Setting> setting, String message) {}
}
