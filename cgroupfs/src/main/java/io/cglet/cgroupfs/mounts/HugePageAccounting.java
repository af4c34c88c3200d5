package io.cglet.cgroupfs.mounts;

import java.io.IOException;
import java.util.List;

/** Whether the memory controller counts huge pages. Linux has that option from 6.6, and newer systemd turns it on. */
public final class HugePageAccounting {
    private HugePageAccounting() {}

    public static boolean isOn() throws IOException {
        return isOn(Mount.ofThisProcess());
    }

    public static boolean isOn(String mountinfo) {
        return isOn(Mount.parseAll(mountinfo));
    }

    /** The option holds for the whole hierarchy, so every mount of it shows it. */
    private static boolean isOn(List<Mount> mounts) {
        return mounts.stream()
                .anyMatch(mount ->
                        mount.type().equals("cgroup2") && mount.options().contains("memory_hugetlb_accounting"));
    }
}
