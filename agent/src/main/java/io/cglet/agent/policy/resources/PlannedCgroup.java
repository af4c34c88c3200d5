package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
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
        CpuShares shares = CpuShares.ofMillis(millis);
        String onCurve = curve == WeightCurve.QUADRATIC ? ", on the quadratic curve" : "";
        String weight =
                millis == 0 ? "the least weight" : Amounts.cpu(millis) + " is " + shares.value() + " shares" + onCurve;
        return with(Setting.CPU_WEIGHT, old -> old.withCpuShares(shares, curve), source + ": " + weight);
    }

    /** The same shares, for a container whose runtime takes that curve. */
    public PlannedCgroup withQuadraticWeight() {
        return new PlannedCgroup(settings.withCpuShares(settings.cpuShares(), WeightCurve.QUADRATIC), reasons);
    }

    PlannedCgroup withMemoryMax(long bytes, String source) {
        return with(
                Setting.MEMORY_MAX, old -> old.withMemoryMax(Limit.of(bytes)), source + ": " + Amounts.memory(bytes));
    }

    /** No limit stays none. */
    PlannedCgroup withQuotaRaised(long millis, String reason) {
        Limit quota = Limit.of(Amounts.sum(
                settings.cpuQuotaMicros().orElse(0), Amounts.scale(millis, settings.cpuPeriodMicros(), 1000)));
        return settings.cpuQuotaMicros().isUnlimited()
                ? this
                : with(Setting.CPU_QUOTA, old -> old.withCpuQuotaMicros(quota), reason);
    }

    /** Likewise. MemoryQoS would go on throttling it below the old limit. */
    PlannedCgroup withMemoryRaised(long bytes, String reason) {
        Limit max = Limit.of(Amounts.sum(settings.memoryMax().orElse(0), bytes));
        PlannedCgroup unthrottled = settings.memoryHigh().isUnlimited()
                ? this
                : with(Setting.MEMORY_HIGH, old -> old.withMemoryHigh(Limit.UNLIMITED), reason);
        return settings.memoryMax().isUnlimited()
                ? this
                : unthrottled.with(Setting.MEMORY_MAX, old -> old.withMemoryMax(max), reason);
    }

    PlannedCgroup withoutQuota(String reason) {
        return with(Setting.CPU_QUOTA, old -> old.withCpuQuotaMicros(Limit.UNLIMITED), reason);
    }

    /**
     * Protects this much from reclaim, in whichever ways the configuration asks for.
     *
     * @param qos the class of the pods whose request it is; for those of two classes, the higher
     */
    PlannedCgroup withProtection(
            NodeConfig.Memory config, CgroupVersion version, QosClass qos, long bytes, String source) {
        if (bytes == 0 || !version.protectsMemory()) {
            return this;
        }
        String protects = " protects " + source + ": " + Amounts.memory(bytes);
        UnaryOperator<CgroupSettings> firmly = old -> old.withMemoryMin(new Bytes(bytes));
        UnaryOperator<CgroupSettings> softly = old -> old.withMemoryLow(new Bytes(bytes));
        PlannedCgroup reserved = switch (config.reservation()) {
            case NONE -> this;
            case HARD -> with(Setting.MEMORY_MIN, firmly, "MemoryQoS" + protects);
            case TIERED ->
                qos == QosClass.GUARANTEED
                        ? with(Setting.MEMORY_MIN, firmly, "TieredReservation" + protects)
                        : with(Setting.MEMORY_LOW, softly, "TieredReservation" + protects);
        };
        return config.low() ? reserved.with(Setting.MEMORY_LOW, softly, "cglet.memoryLow" + protects) : reserved;
    }

    /** The kernel then takes this much from it only when nothing else can be reclaimed. More protection stays. */
    PlannedCgroup withMemoryLow(long bytes, String reason) {
        return bytes <= settings.memoryLow().value()
                ? this
                : with(
                        Setting.MEMORY_LOW,
                        old -> old.withMemoryLow(new Bytes(bytes)),
                        reason + ": " + Amounts.memory(bytes));
    }

    /** As under the kubelet, a size that the machine has and that is not asked for gets 0. */
    PlannedCgroup withHugePages(Set<Bytes> ofMachine, Map<String, Quantity> asked, String reason) {
        Map<Bytes, Bytes> limits = new HashMap<>();
        ofMachine.forEach(page -> limits.put(page, Bytes.ZERO));
        asked.forEach((resource, amount) -> ResourceRequirements.hugePageBytes(resource)
                .filter(page -> amount.signum() > 0)
                .ifPresent(page -> limits.put(new Bytes(page), new Bytes(amount.value()))));
        return limits.isEmpty() ? this : with(Setting.HUGE_PAGES_MAX, old -> old.withHugePagesMax(limits), reason);
    }

    /** Raises the memory limits that it has by its limits on huge pages. */
    PlannedCgroup withHugePagesInMemoryLimits() {
        long bytes = settings.hugePagesMax().values().stream()
                .mapToLong(Bytes::value)
                .reduce(0, Amounts::sum);
        return raised(Setting.MEMORY_MAX, settings.memoryMax(), CgroupSettings::withMemoryMax, bytes)
                .raised(Setting.MEMORY_HIGH, settings.memoryHigh(), CgroupSettings::withMemoryHigh, bytes);
    }

    private PlannedCgroup raised(
            Setting setting,
            Limit limit,
            BiFunction<CgroupSettings, Limit, CgroupSettings> change,
            long hugePageBytes) {
        if (limit.isUnlimited() || hugePageBytes == 0) {
            return this;
        }
        Limit sum = Limit.of(Amounts.sum(limit.orElse(0), hugePageBytes));
        String plus = ", plus " + Amounts.memory(hugePageBytes) + " of huge pages, which this kernel counts as memory";
        return with(setting, old -> change.apply(old, sum), reasons.get(setting) + plus);
    }
}
