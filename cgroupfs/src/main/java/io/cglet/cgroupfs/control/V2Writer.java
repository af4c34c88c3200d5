package io.cglet.cgroupfs.control;

import static io.cglet.cgroupfs.settings.ControlFiles.PIDS_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_BURST;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_IO_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_IO_UNLIMITED;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_MEMORY_HIGH;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_MEMORY_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_MEMORY_MIN;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_OOM_GROUP;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_QUOTA;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_SWAP_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V2_WEIGHT;

import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.List;

/** One pass over v2 cgroups. The kernel takes any pair of values for a parent and a child, so each stands alone. */
final class V2Writer {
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
            if (pass.make(tree, target.path())) {
                settle(compare(target));
            }
        }
        return pass.result();
    }

    /** A cgroup that has all its files has its controllers, which spares most passes a walk up the tree. */
    private Differences compare(CgroupTarget target) {
        Differences files = new Differences(tree, target, pass);
        if (files.lacksFiles()) {
            controllers.enableFor(target.path());
            files.lookForAbsentFiles();
        }
        return files;
    }

    private void settle(Differences files) {
        for (ControlValue value : files.missing()) {
            files.attempt(value.setting(), () -> {
                if (value.setting() != Setting.SWAP_MAX || tree.machineHasSwap()) {
                    files.fail(value.setting(), controllers.whyMissing(files.path(), value));
                }
            });
        }
        files.settle(V2_WEIGHT);
        files.settleAroundBurst(V2_BURST, () -> files.settle(V2_QUOTA));
        files.settle(V2_SWAP_MAX);
        files.settle(V2_OOM_GROUP);
        files.settle(V2_MEMORY_MIN);
        files.settle(Setting.MEMORY_LOW);
        files.attempt(Setting.MEMORY_MAX, () -> settleMemoryLimits(files));
        files.settle(PIDS_MAX);
        files.settleDisks(V2_IO_MAX, V2_IO_UNLIMITED);
        files.settle(Setting.HUGE_PAGES_MAX);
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
            boolean squeezed = file.equals(V2_MEMORY_HIGH) && tree.squeezed().contains(files.path());
            if (files.falls(file) && usage > Differences.number(files.wanted(file))) {
                if (!held) {
                    files.holdBack(file, usage);
                }
                held = true;
            } else if (!squeezed) {
                files.settle(file);
            }
        }
    }
}
