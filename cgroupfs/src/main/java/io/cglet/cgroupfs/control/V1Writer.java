package io.cglet.cgroupfs.control;

import static io.cglet.cgroupfs.settings.ControlFiles.V1_BURST;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_MEMORY_AND_SWAP_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_MEMORY_MAX;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_PERIOD;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_QUOTA;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_READ_BPS;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_READ_IOPS;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_WRITE_BPS;
import static io.cglet.cgroupfs.settings.ControlFiles.V1_WRITE_IOPS;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.settings.Storable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One pass over v1 cgroups. */
final class V1Writer {
    static final String NO_QUOTA = "-1";
    static final String SWAPPINESS = "memory.swappiness";

    /** The kernel has a rule for the order or the form of these writes. Every other setting is written first. */
    private static final Set<Setting> ORDERED = EnumSet.of(
            Setting.CPU_QUOTA, Setting.CPU_BURST, Setting.MEMORY_MAX, Setting.SWAP_MAX, Setting.IO_MAX, Setting.CPUSET);

    private final Tree tree;
    private final Pass pass = new Pass();

    V1Writer(Tree tree) {
        this.tree = tree;
    }

    /** No child may have more CPU than its parent after any write, so quotas rise downwards and fall upwards. */
    Convergence converge(List<CgroupTarget> parentsFirst) {
        Deque<Differences> fallingChildrenFirst = new ArrayDeque<>();
        for (CgroupTarget target : parentsFirst) {
            if (pass.make(tree, target)) {
                Differences files = new Differences(tree, target, pass);
                settleAllButQuota(files, target.settings());
                if (quotaFalls(files)) {
                    fallingChildrenFirst.push(files);
                } else {
                    settleBandwidth(files);
                }
            }
        }
        fallingChildrenFirst.forEach(this::settleBandwidth);
        return pass.result();
    }

    private void settleAllButQuota(Differences files, CgroupSettings settings) {
        reportMissing(files, settings);
        files.settleAllBut(ORDERED);
        files.attempt(Setting.MEMORY_MAX, () -> settleMemory(files));
        if (files.owns(Setting.SWAP_MAX) && !files.has(V1_MEMORY_AND_SWAP_MAX)) {
            files.attempt(Setting.SWAP_MAX, () -> settleSwappiness(files, settings));
        }

        for (String file : List.of(V1_READ_BPS, V1_WRITE_BPS, V1_READ_IOPS, V1_WRITE_IOPS)) {
            files.settleDisks(file, "0");
        }

        Cpusets.settle(tree, files);
    }

    private void reportMissing(Differences files, CgroupSettings settings) {
        files.reportMissing(value -> {
            Controller controller = value.setting().controller();
            return Optional.of(
                            tree.mounts().hierarchyOf(controller).isPresent()
                                    ? "this kernel has no " + value.file() + " in " + files.path()
                                            + "; it is too old, or built without it"
                                    : "the " + controller.kernelName(CgroupVersion.V1) + " controller is not mounted;"
                                            + " look for it in /proc/cgroups, and check cgroup_disable in /proc/cmdline")
                    .filter(any -> value.setting() != Setting.SWAP_MAX);
        });
        Bytes pageSize = tree.kernel().pageSize();
        List<Setting> onV1 = CgroupVersion.V1.render(settings, pageSize).stream()
                .map(ControlValue::setting)
                .toList();
        for (ControlValue value : CgroupVersion.V2.render(settings, pageSize)) {
            if (!value.isDefault() && !onV1.contains(value.setting()) && files.owns(value.setting())) {
                files.fail(value.setting(), value.file() + " needs cgroup v2");
            }
        }
    }

    private static boolean quotaFalls(Differences files) {
        if (!files.has(V1_QUOTA)
                || !files.has(V1_PERIOD)
                || files.wanted(V1_QUOTA).equals(NO_QUOTA)) {
            return false;
        }
        // Cross products of a 44-bit quota and a 20-bit period need all 64 bits.
        return files.found(V1_QUOTA).equals(NO_QUOTA)
                || Long.compareUnsigned(
                                Long.parseLong(files.wanted(V1_QUOTA)) * Long.parseLong(files.found(V1_PERIOD)),
                                Long.parseLong(files.found(V1_QUOTA)) * Long.parseLong(files.wanted(V1_PERIOD)))
                        < 0;
    }

    private void settleBandwidth(Differences files) {
        files.settleAroundBurst(V1_BURST, () -> {
            if (files.differs(V1_PERIOD)
                    && files.has(V1_QUOTA)
                    && !files.found(V1_QUOTA).equals(NO_QUOTA)) {
                files.attempt(Setting.CPU_QUOTA, () -> changePeriodUnderQuota(files));
            } else {
                files.settle(V1_PERIOD);
                files.settle(V1_QUOTA);
            }
        });
    }

    /** The old quota over the new period, and the reverse, may both be refused. No quota at all never is. */
    private void changePeriodUnderQuota(Differences files) throws KernelException {
        Directory cpu = tree.of(Controller.CPU, files.path());
        cpu.write(V1_QUOTA, NO_QUOTA);
        try {
            cpu.write(V1_PERIOD, files.wanted(V1_PERIOD));
            cpu.write(V1_QUOTA, files.wanted(V1_QUOTA));
        } catch (KernelException e) {
            files.attempt(Setting.CPU_QUOTA, () -> cpu.write(V1_PERIOD, files.found(V1_PERIOD)));
            files.attempt(Setting.CPU_QUOTA, () -> cpu.write(V1_QUOTA, files.found(V1_QUOTA)));
            throw e;
        }
        files.readBack(V1_PERIOD, true);
        files.readBack(V1_QUOTA, true);
    }

    /** The limit on memory may not exceed that on memory and swap after any write. */
    private void settleMemory(Differences files) throws KernelException {
        if (files.has(V1_MEMORY_MAX) && tree.reclaiming().contains(files.path())) {
            files.holdBack(
                    V1_MEMORY_MAX, tree.of(Controller.MEMORY, files.path()).number(V1Cgroups.MEMORY_USAGE));
            return;
        }
        if (!files.falls(V1_MEMORY_AND_SWAP_MAX)) {
            files.settle(V1_MEMORY_AND_SWAP_MAX);
        }
        if (settleUnlessInUse(files, V1_MEMORY_MAX, V1Cgroups.MEMORY_USAGE) && files.falls(V1_MEMORY_AND_SWAP_MAX)) {
            files.attempt(
                    Setting.SWAP_MAX,
                    () -> settleUnlessInUse(files, V1_MEMORY_AND_SWAP_MAX, V1Cgroups.MEMORY_AND_SWAP_USAGE));
        }
    }

    /** Returns false if the limit was held back. */
    private boolean settleUnlessInUse(Differences files, String file, String usageFile) throws KernelException {
        if (!files.differs(file)) {
            return true;
        }
        Directory memory = tree.of(Controller.MEMORY, files.path());
        long usage = memory.number(usageFile);
        if (!files.falls(file) || usage <= Long.parseLong(files.wanted(file))) {
            try {
                files.write(file);
                return true;
            } catch (KernelException e) {
                // EBUSY: use has grown past the limit since it was read.
                e.rethrowUnless(Errno.EBUSY);
                usage = memory.number(usageFile);
            }
        }
        files.holdBack(file, usage);
        return false;
    }

    /**
     * For a kernel that does not count swap. At a swappiness of 0 a cgroup that reaches its limit is never swapped out
     * to make room (get_scan_count in mm/vmscan.c), so the limit holds.
     */
    private void settleSwappiness(Differences files, CgroupSettings settings) throws KernelException {
        if (!tree.machineHasSwap()) {
            return;
        }
        Directory memory = tree.of(Controller.MEMORY, files.path());
        boolean limited =
                !Storable.memoryAndSwap(settings, tree.kernel().pageSize()).isUnlimited();
        if (limited && (settings.swapMax().orElse(0) > 0 || !memory.has(SWAPPINESS))) {
            files.fail(
                    Setting.SWAP_MAX,
                    "swap accounting is off in this kernel; boot with swapaccount=1, or turn swap off");
            return;
        }
        Optional<String> inherited = memory.parent().read(SWAPPINESS);
        if (limited || inherited.isPresent()) {
            files.compare(new ControlValue(Setting.SWAP_MAX, SWAPPINESS, limited ? "0" : inherited.get(), !limited));
            files.settle(SWAPPINESS);
        }
    }
}
