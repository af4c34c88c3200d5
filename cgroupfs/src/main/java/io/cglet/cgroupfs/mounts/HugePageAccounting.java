package io.cglet.cgroupfs.mounts;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Whether the memory controller counts huge pages. Linux has that option from 6.6, and newer systemd turns it on. */
public final class HugePageAccounting {
    private HugePageAccounting() {}

    public static boolean isOn() throws IOException {
        return isOn(new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), StandardCharsets.UTF_8));
    }

    /** The option holds for the whole hierarchy, so every mount of it shows it. */
    public static boolean isOn(String mountinfo) {
        return Mount.parseAll(mountinfo).stream()
                .anyMatch(mount ->
                        mount.type().equals("cgroup2") && mount.options().contains("memory_hugetlb_accounting"));
    }
}
