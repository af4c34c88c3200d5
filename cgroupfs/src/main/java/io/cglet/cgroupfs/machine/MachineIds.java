package io.cglet.cgroupfs.machine;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What tells this machine and this boot from others, from the files that cAdvisor reads. One that is unknown is empty. */
public record MachineIds(String machineId, String systemUuid, String bootId) {
    public static MachineIds detect() {
        return new MachineIds(
                first("/etc/machine-id", "/var/lib/dbus/machine-id"),
                first("/sys/class/dmi/id/product_uuid", "/proc/device-tree/system-id", "/etc/machine-id"),
                first("/proc/sys/kernel/random/boot_id"));
    }

    private static String first(String... files) {
        for (String file : files) {
            try {
                return Files.readString(Path.of(file)).trim();
            } catch (IOException e) {
                // Absent on this kind of machine, or only for root to read.
            }
        }
        return "";
    }
}
