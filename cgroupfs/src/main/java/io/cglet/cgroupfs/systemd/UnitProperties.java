package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.settings.Storable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** A cgroup's settings as the properties of its unit. Of the files that are left out, systemd rewrites only memory.oom.group. */
public final class UnitProperties {
    public static final String MEMORY_MAX = "MemoryMax";

    /** On v1 a unit has a cgroup in the blkio hierarchy only with this, or with an IO setting. */
    public static final String V1_IO_ACCOUNTING = "BlockIOAccounting";

    private static final Map<String, Function<IoLimit, Limit>> IO_RATES = Map.of(
            "IOReadBandwidthMax",
            IoLimit::rbps,
            "IOWriteBandwidthMax",
            IoLimit::wbps,
            "IOReadIOPSMax",
            IoLimit::riops,
            "IOWriteIOPSMax",
            IoLimit::wiops);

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

    /** Those that set a setting. systemd has none for a burst, and on v1 none for swap or for IO in operations. */
    public static List<String> namesOf(Setting setting, CgroupVersion version) {
        boolean v2 = version == CgroupVersion.V2;
        return switch (setting) {
            case CPU_WEIGHT -> List.of(v2 ? "CPUWeight" : "CPUShares");
            case CPU_QUOTA -> List.of("CPUQuota", "CPUQuotaPeriodSec");
            case IO_MAX -> v2 ? IO_RATES.keySet().stream().sorted().toList() : List.of();
            case MEMORY_MAX, PIDS_MAX -> setting.unitProperty().stream().toList();
            default -> setting.unitProperty().filter(any -> v2).stream().toList();
        };
    }

    /** The values to assign to each property of the chosen settings, in order. */
    public static Map<String, List<String>> assignments(
            CgroupSettings settings, Set<Setting> chosen, CgroupVersion version) {
        Map<String, List<String>> all = new TreeMap<>();
        of(settings, version).forEach((name, value) -> all.put(name, List.of(value)));
        IO_RATES.forEach((name, rate) -> {
            // A list grows with each assignment, and an empty one clears it.
            List<String> values = new ArrayList<>(List.of(""));
            new TreeMap<>(settings.ioLimits())
                    .forEach((disk, limit) ->
                            rate.apply(limit).value().ifPresent(most -> values.add("/dev/block/" + disk + " " + most)));
            all.put(name, values);
        });
        all.keySet()
                .retainAll(chosen.stream()
                        .flatMap(setting -> namesOf(setting, version).stream())
                        .toList());
        return all;
    }

    static boolean isList(String property) {
        return IO_RATES.containsKey(property);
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
