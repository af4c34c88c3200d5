package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Puts into words which settings a subtree could hold. Only CPU and memory limits are indispensable. */
final class Enforceable {
    /** A setting that shows whether its controller is available. */
    private record Need(Setting setting, String use, Finding.Level ifAbsent) {}

    private static final List<Need> NEEDS = List.of(
            new Need(Setting.CPU_WEIGHT, "CPU requests", Finding.Level.FAILURE),
            new Need(Setting.MEMORY_MAX, "memory limits", Finding.Level.FAILURE),
            new Need(Setting.PIDS_MAX, "process limits", Finding.Level.WARNING),
            new Need(Setting.IO_MAX, "IO limits", Finding.Level.WARNING));

    private Enforceable() {}

    static List<Finding> findings(CgroupVersion version, Set<Setting> settings, String howToGetControllers) {
        List<Finding> findings = new ArrayList<>();
        for (Need need : NEEDS) {
            String controller = need.setting().controller().kernelName(version);
            String lack =
                    "the " + controller + " controller is not available, so " + need.use() + " cannot be enforced";
            findings.add(
                    settings.contains(need.setting())
                            ? Finding.ok(need.use() + " can be enforced")
                            : new Finding(need.ifAbsent(), lack, Optional.of(howToGetControllers)));
        }
        if (settings.contains(Setting.CPU_WEIGHT)) {
            if (!settings.contains(Setting.CPU_QUOTA)) {
                findings.add(Finding.failure(
                        "this kernel does not support CPU limits", "use one built with CONFIG_CFS_BANDWIDTH"));
            } else if (!settings.contains(Setting.CPU_BURST)) {
                findings.add(Finding.warning("this kernel does not support CPU burst", "use Linux 5.14 or later"));
            } else {
                findings.add(Finding.ok("CPU limits and bursts can be enforced"));
            }
        }
        if (settings.contains(Setting.MEMORY_MAX) && !settings.contains(Setting.SWAP_MAX)) {
            findings.add(Finding.warning(
                    "swap is on but not accounted, so a memory limit could be evaded",
                    "boot with swapaccount=1, or run: sudo swapoff -a"));
        }
        if (!version.protectsMemory()) {
            findings.add(Finding.warning(
                    "cgroup v1 cannot protect or throttle memory (MemoryQoS)",
                    "boot with systemd.unified_cgroup_hierarchy=1 for cgroup v2"));
        }
        return findings;
    }
}
