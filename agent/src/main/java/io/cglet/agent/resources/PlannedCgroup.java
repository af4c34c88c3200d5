package io.cglet.agent.resources;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.UnaryOperator;

/** What one cgroup should hold, and why. A setting without a reason is the kernel's default. */
public record PlannedCgroup(CgroupSettings settings, Map<Setting, String> reasons) {
    static final PlannedCgroup UNTOUCHED = new PlannedCgroup(CgroupSettings.DEFAULTS, Map.of());

    PlannedCgroup with(Setting setting, UnaryOperator<CgroupSettings> change, String reason) {
        Map<Setting, String> more = new EnumMap<>(Setting.class);
        more.putAll(reasons);
        more.put(setting, reason);
        return new PlannedCgroup(change.apply(settings), Collections.unmodifiableMap(more));
    }

    PlannedCgroup because(Setting setting, String reason) {
        return with(setting, UnaryOperator.identity(), reason);
    }

    PlannedCgroup withWeight(long millis, WeightCurve curve, String source) {
        CpuShares shares = new CpuShares(Amounts.scale(millis, 1024, 1000));
        return with(
                Setting.CPU_WEIGHT,
                old -> old.withCpuShares(shares, curve),
                millis == 0
                        ? source + ": the least weight"
                        : source + ": " + Amounts.cpu(millis) + " is " + shares.value() + " shares"
                                + (curve == WeightCurve.QUADRATIC ? ", on the quadratic curve" : ""));
    }

    PlannedCgroup withMemoryMax(long bytes, String source) {
        return with(
                Setting.MEMORY_MAX, old -> old.withMemoryMax(Limit.of(bytes)), source + ": " + Amounts.memory(bytes));
    }

    PlannedCgroup withMemoryMin(long bytes, String source) {
        return bytes == 0
                ? this
                : with(
                        Setting.MEMORY_MIN,
                        old -> old.withMemoryMin(new Bytes(bytes)),
                        "MemoryQoS protects " + source + ": " + Amounts.memory(bytes));
    }
}
