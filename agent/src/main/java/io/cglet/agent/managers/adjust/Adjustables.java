package io.cglet.agent.managers.adjust;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Failsafe;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** All the workloads of one kind. Each method is for the loop. */
public abstract class Adjustables {
    Adjustables() {}

    /** The running ones that have any of the annotations. */
    abstract List<Adjustable> asking();

    abstract Stream<Adjustable> all();

    /** A cgroup whose counters include those of them all. */
    abstract Optional<CgroupPath> commonCgroup();

    /** The memory that these keep from others' raised limits: their requests, and their own raises. */
    abstract long takenMemoryBytes();

    /** How to take off each throttle that they have or are about to get. */
    abstract List<Failsafe.Undo> undos();

    /** Whether {@link #undos} has changed since the last call. */
    abstract boolean takeUndosChanged();

    /** The failsafe knows of the adjustments that were set, so they may be written. */
    abstract void commit();
}
