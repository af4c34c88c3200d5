package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.settings.Storable;
import java.math.BigDecimal;
import java.util.Map;
import java.util.TreeMap;

/** A cgroup's settings as the properties of its unit. Of the files that are left out, systemd rewrites only memory.oom.group. */
public final class UnitProperties {
    public static final String MEMORY_MAX = "MemoryMax";

    private UnitProperties() {}

    public static Map<String, String> of(CgroupSettings settings, CgroupVersion version) {
        Map<String, String> properties = new TreeMap<>();
        // Without these, systemd takes the controller away from a unit that has no limit of its kind.
        properties.put("CPUAccounting", "yes");
        properties.put("IOAccounting", "yes");
        properties.put("CPUQuota", quotaPercent(settings));
        properties.put("CPUQuotaPeriodSec", settings.cpuPeriodMicros() + "us");
        properties.put(MEMORY_MAX, text(settings.memoryMax()));
        properties.put("TasksMax", text(Storable.pids(settings.pidsMax())));
        if (version == CgroupVersion.V1) {
            properties.put("CPUShares", Long.toString(settings.cpuShares().value()));
            return properties;
        }
        // The other properties take the text of their files. The kernel does the rounding to pages.
        for (ControlValue value : version.render(settings, new Bytes(1))) {
            value.setting()
                    .unitProperty()
                    .ifPresent(name ->
                            properties.putIfAbsent(name, value.text().equals("max") ? "infinity" : value.text()));
        }
        properties.put("AllowedCPUs", settings.cpuset().cpus().toString());
        properties.put("AllowedMemoryNodes", settings.cpuset().memoryNodes().toString());
        return properties;
    }

    /** Empty for no quota. systemd takes hundredths of a percent, in 31 bits. */
    private static String quotaPercent(CgroupSettings settings) {
        Limit quota = Storable.quotaMicros(settings);
        long hundredths = Math.min(Integer.MAX_VALUE, quota.orElse(0) * 10_000 / settings.cpuPeriodMicros());
        return quota.isUnlimited() ? "" : BigDecimal.valueOf(hundredths, 2).toPlainString() + "%";
    }

    private static String text(Limit limit) {
        return limit.isUnlimited() ? "infinity" : limit.toString();
    }
}
