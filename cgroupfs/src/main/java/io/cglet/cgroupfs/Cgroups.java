package io.cglet.cgroupfs;

import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.watch.Watch;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * A machine's cgroups, whichever version it has. On v1 a path stands for that cgroup in every hierarchy that cglet uses.
 * Safe for use by several threads. A cgroup that vanishes while it is read counts as absent.
 */
public interface Cgroups {
    CgroupVersion version();

    /** The settings that cgroups made below {@code path} could hold. Writes nothing, and ignores permissions. */
    Set<Setting> enforceable(CgroupPath path) throws KernelException;

    /** On v1, whether any hierarchy has it. */
    boolean exists(CgroupPath path);

    /** Sorted; empty if the cgroup is absent. */
    List<CgroupPath> children(CgroupPath path) throws KernelException;

    /**
     * Makes the cgroup and its missing ancestors, on v1 in each hierarchy that lacks them. Enables no controller, so it
     * works below a cgroup that holds processes.
     */
    void create(CgroupPath path) throws KernelException;

    /**
     * Makes missing cgroups, enables controllers in their ancestors, writes the values that differ in an order that the
     * kernel accepts, and reads them back. Never blocks or kills: a memory limit below current use is held back.
     * Cgroups that are not listed keep their values, so list a parent with those children whose limits move with it.
     */
    Convergence converge(List<CgroupTarget> parentsFirst);

    /** What the cgroup may use, or would if it were made. Empty sets if no cpuset controller says. */
    Cpuset effectiveCpuset(CgroupPath path) throws KernelException;

    /**
     * Reclaims memory until use fits under the limit, and says whether it does. Blocks, and never kills. Leaves the page
     * cache alone when what cannot be reclaimed is over the limit by itself.
     */
    boolean reclaimTo(CgroupPath path, Bytes limit) throws KernelException;

    /**
     * Has the kernel free up to this much of the memory that was used longest ago, through swap where that is allowed.
     * Blocks. False if the kernel has no way to ask for that, which came with Linux 5.19 and is only in v2.
     */
    boolean reclaimCold(CgroupPath path, Bytes amount) throws KernelException;

    /** Moves a process, with all its threads. */
    void attach(CgroupPath path, int pid) throws KernelException;

    /** The processes in this cgroup itself, sorted; empty if it is absent. */
    List<Integer> processes(CgroupPath path) throws KernelException;

    /** Empty if the process is gone or outside the visible hierarchy. On v1 the memory hierarchy answers. */
    Optional<CgroupPath> cgroupOf(int pid) throws KernelException;

    /**
     * Sends SIGKILL to everything in the subtree, frozen or forking. Does not wait for the deaths: call it again until
     * it returns true, which means that the subtree is empty or absent.
     */
    boolean kill(CgroupPath path) throws KernelException;

    /** Removes the subtree, which must hold no process. An absent one is fine. It never waits. */
    void remove(CgroupPath path) throws KernelException;

    /**
     * False while a process occupies the subtree. v1 stops listing one when it starts to exit, but it stays until its
     * memory is freed, so this can follow a {@link #kill} that returned true.
     */
    default boolean removeIfVacated(CgroupPath path) throws KernelException {
        try {
            remove(path);
            return true;
        } catch (KernelException e) {
            e.rethrowUnless(Errno.EBUSY);
            return false;
        }
    }

    /** Reads usage through the same mounts, which on v1 may differ from the machine's. Keep it for repeated use. */
    CgroupReader reader();

    /** What a memory limit has to cover. Unlike the reader's figure, it includes huge pages where they are charged. */
    Bytes chargedWorkingSet(CgroupPath path) throws KernelException;

    Optional<Counters> counters(CgroupPath path) throws KernelException;

    /**
     * Reports on one cgroup, not on those below it, until the watch is closed. Call it after {@link #converge} has made
     * the cgroup. The listener runs on the watcher's thread and must not block.
     */
    Watch watch(CgroupPath path, Consumer<CgroupSignal> listener) throws KernelException;

    /**
     * Calls back, on the watcher's thread and maybe very often, while the kernel reclaims to keep this cgroup under its
     * own memory limit.
     */
    Watch watchShortage(CgroupPath path, Runnable listener) throws KernelException;

    /** Enables a controller in those of a v2 cgroup's ancestors that allow it. {@link #enforceable} shows the result. */
    void enableAbove(CgroupPath path, Controller controller);

    /** The controllers that a v2 cgroup has enabled for its children. Empty on v1, which has no such step. */
    Set<Controller> enabledForChildren(CgroupPath path) throws KernelException;

    /** Undoes the enabling that {@link #converge} did, so that a v2 cgroup can hold processes again. */
    void disableForChildren(CgroupPath path, Set<Controller> controllers) throws KernelException;

    /** A view that refuses, with EPERM, to write, make, remove or kill anything but {@code top} and what is below. */
    Cgroups confinedTo(CgroupPath top);
}
