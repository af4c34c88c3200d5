package io.cglet.cgroupfs.control;

import static io.cglet.cgroupfs.settings.ControlFiles.V2_BURST;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_IO_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_IO_UNLIMITED;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_MEMORY_HIGH;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_MEMORY_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_QUOTA;

import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One pass over v2 cgroups. The kernel takes any pair of values for a parent and a child, so each stands alone. */
final class V2Writer {
    /** The kernel has a rule for the order or the form of these writes. Every other setting is written first. */
    private static final Set<Setting> ORDERED = EnumSet.of(
            Setting.CPU_QUOTA,
            Setting.CPU_BURST,
            Setting.MEMORY_MAX,
            Setting.MEMORY_HIGH,
            Setting.IO_MAX,
            Setting.CPUSET);

    private final Tree tree;
    private final List<CgroupTarget> parentsFirst;
    private final Pass pass = new Pass();
    private final V2Controllers controllers;

    V2Writer(Tree tree, List<CgroupTarget> parentsFirst) {
        this.tree = tree;
        this.parentsFirst = parentsFirst;
        this.controllers = new V2Controllers(tree, V2Controllers.neededBy(parentsFirst));
    }

    Convergence converge() {
        for (CgroupTarget target : parentsFirst) {
            if (pass.make(tree, target)) {
                settle(compare(target));
            }
        }
        return pass.result();
    }

    /** A cgroup that has all its files has its controllers, which spares most passes a walk up the tree. */
    private Differences compare(CgroupTarget target) {
        Differences files = new Differences(tree, target, pass);
        if (files.lacksFiles() && target.only().isEmpty()) {
            controllers.enableFor(target.path());
            files.rereadAbsentFiles();
        }
        return files;
    }

    private void settle(Differences files) {
        files.reportMissing(value -> value.setting() == Setting.SWAP_MAX && !tree.machineHasSwap()
                ? Optional.empty()
                : Optional.of(controllers.whyMissing(files.path(), value)));
        files.settleAllBut(ORDERED);
        files.settleAroundBurst(V2_BURST, () -> files.settle(V2_QUOTA));
        files.attempt(Setting.MEMORY_MAX, () -> settleMemoryLimits(files));
        files.settleDisks(V2_IO_MAX, V2_IO_UNLIMITED);
        Cpusets.settle(tree, files);
    }

    /** Below current use, a write to memory.high reclaims before it returns, and one to memory.max then kills. */
    private void settleMemoryLimits(Differences files) throws KernelException {
        boolean held = false;
        for (String file : List.of(V2_MEMORY_MAX, V2_MEMORY_HIGH)) {
            if (!files.differs(file)) {
                continue;
            }
            long usage = tree.primary(files.path()).number(V2Cgroups.MEMORY_CURRENT);
            boolean reclaiming =
                    file.equals(V2_MEMORY_HIGH) && tree.reclaiming().contains(files.path());
            if (files.falls(file) && usage > Differences.number(files.wanted(file))) {
                if (!held) {
                    files.holdBack(file, usage);
                }
                held = true;
            } else if (!reclaiming) {
                files.settle(file);
            }
        }
    }
}
