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

/** The unified hierarchy. */
final class V2Cgroups extends KernelCgroups {
    static final String MEMORY_CURRENT = "memory.current";

    private static final String FREEZE = "cgroup.freeze";
    private static final String RECLAIM = "memory.reclaim";
    private static final int MAX_RECLAIM_ROUNDS = 8;

    V2Cgroups(Tree tree) {
        super(tree);
    }

    @Override
    public Set<Setting> enforceable(CgroupPath path) throws KernelException {
        Directory directory = nearest(tree.primary(path));
        Set<Controller> available = V2Controllers.listedIn(directory, V2Controllers.AVAILABLE);
        Set<Setting> settings = EnumSet.noneOf(Setting.class);
        for (ControlValue value :
                version().render(CgroupSettings.DEFAULTS, tree.kernel().pageSize())) {
            if (available.contains(value.setting().controller()) && kernelHas(directory, value)) {
                settings.add(value.setting());
            }
        }
        for (Setting setting : List.of(Setting.HUGE_PAGES_MAX, Setting.CPUSET)) {
            if (available.contains(setting.controller())) {
                settings.add(setting);
            }
        }
        if (!tree.machineHasSwap()) {
            settings.add(Setting.SWAP_MAX);
        }
        return settings;
    }

    /** The machine's root has no settings, so a child shows what the kernel offers. With none to ask, assume so. */
    private static boolean kernelHas(Directory directory, ControlValue value) throws KernelException {
        for (Directory sample : directory.has(V2Controllers.EVENTS) ? List.of(directory) : directory.children()) {
            if (V2Controllers.listedIn(sample, V2Controllers.AVAILABLE)
                    .contains(value.setting().controller())) {
                return sample.has(value.file());
            }
        }
        return true;
    }

    @Override
    Convergence write(List<CgroupTarget> parentsFirst) {
        return new V2Writer(tree, parentsFirst).converge();
    }

    @Override
    boolean isPopulated(CgroupPath path) throws KernelException {
        return tree.primary(path).statistic(V2Controllers.EVENTS, "populated") != 0;
    }

    /** SIGKILL reaches a frozen process on v2, so without cgroup.kill the subtree stays frozen until it is empty. */
    @Override
    void killSubtree(CgroupPath path) throws KernelException {
        Directory directory = tree.primary(path);
        if (!directory.writeIfPresent("cgroup.kill", "1")) {
            directory.writeIfPresent(FREEZE, "1");
            killOneByOne(path);
        }
    }

    @Override
    void thaw(CgroupPath path) throws KernelException {
        for (Directory directory : tree.primary(path).subtree()) {
            if (directory.number(FREEZE) != 0) {
                directory.writeIfPresent(FREEZE, "0");
            }
        }
    }

    @Override
    long memoryInUse(Directory memory) throws KernelException {
        return memory.number(MEMORY_CURRENT);
    }

    @Override
    long reclaimableBytes(Directory memory) throws KernelException {
        return memory.statistic(MEMORY_STAT, "active_file", "inactive_file", "slab_reclaimable");
    }

    @Override
    void reclaim(Directory memory, long aimBytes) throws KernelException {
        if (!memory.has(RECLAIM)) {
            reclaimByLowering(memory, List.of(ControlFiles.V2_MEMORY_HIGH), aimBytes);
            return;
        }
        long before = Long.MAX_VALUE;
        for (int round = 0; round < MAX_RECLAIM_ROUNDS; round++) {
            long inUse = memoryInUse(memory);
            if (inUse <= aimBytes || inUse >= before) {
                return;
            }
            before = inUse;
            reclaimCold(memory.path(), new Bytes(inUse - aimBytes));
        }
    }

    @Override
    public boolean reclaimCold(CgroupPath path, Bytes amount) throws KernelException {
        try {
            return tree.primary(path).writeIfPresent(RECLAIM, Long.toString(amount.value()));
        } catch (KernelException e) {
            // EAGAIN: it freed less than was asked.
            e.rethrowUnless(Errno.EAGAIN);
            return true;
        }
    }

    @Override
    public Bytes chargedWorkingSet(CgroupPath path) throws KernelException {
        Directory memory = tree.of(Controller.MEMORY, path);
        return new Bytes(Math.max(0, memory.number(MEMORY_CURRENT) - memory.statistic(MEMORY_STAT, "inactive_file")));
    }

    @Override
    public Set<Controller> enabledForChildren(CgroupPath path) throws KernelException {
        return V2Controllers.listedIn(tree.primary(path), V2Controllers.SUBTREE_CONTROL);
    }

    @Override
    public void enableAbove(CgroupPath path, Controller controller) {
        new V2Controllers(tree, Set.of(controller)).enableFor(path);
    }

    /** The file without "local" would also tell of every container that sits at its own limit. */
    @Override
    public Watch watchShortage(CgroupPath path, Runnable listener) throws KernelException {
        String file = "memory.events.local";
        Directory directory = tree.primary(path);
        if (!directory.has(file)) {
            return () -> {};
        }
        Watch pinned = tree.kernel().pin(directory.location().resolve(file));
        try {
            Watch modified = tree.kernel()
                    .onModified(
                            directory.location(),
                            name -> name.filter(file::equals).ifPresent(it -> listener.run()));
            return () -> List.of(modified, pinned).forEach(Watch::close);
        } catch (KernelException e) {
            pinned.close();
            throw e;
        }
    }

    @Override
    public void disableForChildren(CgroupPath path, Set<Controller> controllers) throws KernelException {
        for (Controller controller : enabledForChildren(path)) {
            if (controllers.contains(controller)) {
                tree.primary(path).write(V2Controllers.SUBTREE_CONTROL, "-" + controller.kernelName(version()));
            }
        }
    }
}
