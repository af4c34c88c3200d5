package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.settings.ControlFiles;
import io.cglet.cgroupfs.watch.Watch;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** One hierarchy for each controller, or group of them, with the same tree in each. */
final class V1Cgroups extends KernelCgroups {
    static final String MEMORY_USAGE = "memory.usage_in_bytes";
    static final String MEMORY_AND_SWAP_USAGE = "memory.memsw.usage_in_bytes";

    private static final String FREEZER_STATE = "freezer.state";
    private static final String THAWED = "THAWED";

    V1Cgroups(Tree tree) {
        super(tree);
    }

    @Override
    public Set<Setting> enforceable(CgroupPath path) throws KernelException {
        Set<Setting> settings = EnumSet.noneOf(Setting.class);
        for (ControlValue value :
                version().render(CgroupSettings.DEFAULTS, tree.kernel().pageSize())) {
            Directory directory = nearest(tree.of(value.setting().controller(), path));
            // The root lacks pids.max, which every kernel with that controller has.
            if (value.setting() == Setting.PIDS_MAX ? directory.exists() : directory.has(value.file())) {
                settings.add(value.setting());
            }
        }
        for (Setting setting : List.of(Setting.HUGE_PAGES_MAX, Setting.CPUSET)) {
            if (nearest(tree.of(setting.controller(), path)).exists()) {
                settings.add(setting);
            }
        }
        if (settings.contains(Setting.MEMORY_MAX) || !tree.machineHasSwap()) {
            settings.add(Setting.SWAP_MAX);
        }
        return settings;
    }

    @Override
    Convergence write(List<CgroupTarget> parentsFirst) {
        return new V1Writer(tree).converge(parentsFirst);
    }

    @Override
    public boolean reclaimCold(CgroupPath path, Bytes amount) {
        return false;
    }

    @Override
    boolean isPopulated(CgroupPath path) throws KernelException {
        for (Directory top : tree.everywhere(path)) {
            // Only the v2 hierarchy of a hybrid machine has this file. It also counts processes that are exiting.
            if (top.statistic(V2Controllers.EVENTS, "populated") != 0) {
                return true;
            }
            for (Directory directory : top.subtree()) {
                if (!directory.processes().isEmpty()) {
                    return true;
                }
            }
        }
        return false;
    }

    /** On v1 a frozen process does not die until it thaws. */
    @Override
    void killSubtree(CgroupPath path) throws KernelException {
        Directory freezer = tree.of(Controller.FREEZER, path);
        freezer.writeIfPresent(FREEZER_STATE, "FROZEN");
        try {
            killOneByOne(path);
        } finally {
            thaw(path);
        }
        if (freezer.number("freezer.parent_freezing") != 0) {
            moveOutOfFrozenAncestor(freezer);
        }
    }

    /** Thawing the ancestor would wake processes that are not to be killed, so those to be killed are moved above it. */
    private void moveOutOfFrozenAncestor(Directory freezer) throws KernelException {
        Directory above = freezer.parent();
        while (tree.isOurs(above.path())
                && !above.read(FREEZER_STATE).orElse(THAWED).equals(THAWED)
                && !above.path().isRoot()) {
            above = above.parent();
        }
        if (!tree.isOurs(above.path())) {
            throw new KernelException(Errno.EBUSY, "kill the cgroup " + freezer.path())
                    .because(
                            "an enclosing cgroup is frozen; write THAWED to its freezer.state so that the processes can exit");
        }
        for (Directory directory : freezer.subtree()) {
            for (int pid : directory.processes()) {
                try {
                    above.write(Directory.PROCS, Integer.toString(pid));
                } catch (KernelException e) {
                    e.rethrowUnless(Errno.ESRCH);
                }
            }
        }
    }

    @Override
    void thaw(CgroupPath path) throws KernelException {
        for (Directory directory : tree.of(Controller.FREEZER, path).subtree()) {
            if (!directory.read(FREEZER_STATE).orElse(THAWED).equals(THAWED)) {
                directory.writeIfPresent(FREEZER_STATE, THAWED);
            }
        }
    }

    /** A removed cgroup lingers in the scheduler, where its quota would go on keeping the parent's from falling. */
    @Override
    void beforeRemoval(CgroupPath path) throws KernelException {
        for (Directory cpu : tree.of(Controller.CPU, path).subtree()) {
            if (cpu.number(ControlFiles.V1_QUOTA) > 0) {
                cpu.writeIfPresent(ControlFiles.V1_QUOTA, V1Writer.NO_QUOTA);
            }
        }
    }

    @Override
    long memoryInUse(Directory memory) throws KernelException {
        return Math.max(memory.number(MEMORY_USAGE), memory.number(MEMORY_AND_SWAP_USAGE));
    }

    @Override
    long reclaimableBytes(Directory memory) throws KernelException {
        return memory.statistic(MEMORY_STAT, "total_active_file", "total_inactive_file");
    }

    /** Lowering a v1 limit reclaims, and fails where v2 would kill. */
    @Override
    void reclaim(Directory memory, long aimBytes) throws KernelException {
        reclaimByLowering(memory, List.of(ControlFiles.V1_MEMORY_MAX, ControlFiles.V1_MEMORY_AND_SWAP_MAX), aimBytes);
    }

    @Override
    public Bytes chargedWorkingSet(CgroupPath path) throws KernelException {
        Directory memory = tree.of(Controller.MEMORY, path);
        return new Bytes(
                Math.max(0, memory.number(MEMORY_USAGE) - memory.statistic(MEMORY_STAT, "total_inactive_file")));
    }

    @Override
    public Set<Controller> enabledForChildren(CgroupPath path) {
        return Set.of();
    }

    @Override
    public void enableAbove(CgroupPath path, Controller controller) {
        // Every cgroup of a hierarchy has its controllers.
    }

    @Override
    public Watch watchShortage(CgroupPath path, Runnable listener) throws KernelException {
        return tree.kernel().onMemoryPressure(tree.of(Controller.MEMORY, path).location(), listener);
    }

    @Override
    public void disableForChildren(CgroupPath path, Set<Controller> controllers) {
        // v1 has no enabling to undo.
    }
}
