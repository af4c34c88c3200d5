package io.cglet.cgroupfs;

import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The full desired state of one cgroup: what is left at its default here is reset in the kernel. Memory limits are in bytes.
 * Values beyond what the kernel can hold are fine; they become the nearest that it can.
 *
 * @param cpuBurstMicros unused quota that may be saved up; counts only with a quota, and only up to it
 * @param swapMax swap alone, on top of {@code memoryMax}; v1 can limit it only where {@code memoryMax} is set
 * @param hugePagesMax by page size; the limit for a size that is not listed is left as it is
 */
public record CgroupSettings(
        CpuShares cpuShares,
        WeightCurve weightCurve,
        Limit cpuQuotaMicros,
        long cpuPeriodMicros,
        long cpuBurstMicros,
        Limit memoryMax,
        Bytes memoryMin,
        Bytes memoryLow,
        Limit memoryHigh,
        Limit swapMax,
        boolean oomGroup,
        Limit pidsMax,
        Map<BlockDevice, IoLimit> ioLimits,
        Map<Bytes, Bytes> hugePagesMax,
        Cpuset cpuset) {

    /** What a new cgroup holds. */
    public static final CgroupSettings DEFAULTS = new CgroupSettings(
            CpuShares.DEFAULT,
            WeightCurve.QUADRATIC,
            Limit.UNLIMITED,
            100_000,
            0,
            Limit.UNLIMITED,
            Bytes.ZERO,
            Bytes.ZERO,
            Limit.UNLIMITED,
            Limit.UNLIMITED,
            false,
            Limit.UNLIMITED,
            Map.of(),
            Map.of(),
            Cpuset.INHERITED);

    public CgroupSettings {
        if (cpuPeriodMicros < 1000 || cpuPeriodMicros > 1_000_000) {
            throw new IllegalArgumentException("a CPU period must be from 1 ms to 1 s, not " + cpuPeriodMicros + " us");
        }
        if (cpuBurstMicros < 0) {
            throw new IllegalArgumentException("a CPU burst cannot be negative: " + cpuBurstMicros);
        }
        ioLimits = Map.copyOf(ioLimits);
        hugePagesMax = Map.copyOf(hugePagesMax);
    }

    public CgroupSettings withCpuShares(CpuShares shares, WeightCurve curve) {
        return edited(draft -> {
            draft.cpuShares = shares;
            draft.weightCurve = curve;
        });
    }

    public CgroupSettings withCpuQuotaMicros(Limit next) {
        return edited(draft -> draft.cpuQuotaMicros = next);
    }

    public CgroupSettings withCpuPeriodMicros(long next) {
        return edited(draft -> draft.cpuPeriodMicros = next);
    }

    public CgroupSettings withCpuBurstMicros(long next) {
        return edited(draft -> draft.cpuBurstMicros = next);
    }

    public CgroupSettings withMemoryMax(Limit next) {
        return edited(draft -> draft.memoryMax = next);
    }

    public CgroupSettings withMemoryMin(Bytes next) {
        return edited(draft -> draft.memoryMin = next);
    }

    public CgroupSettings withMemoryLow(Bytes next) {
        return edited(draft -> draft.memoryLow = next);
    }

    public CgroupSettings withMemoryHigh(Limit next) {
        return edited(draft -> draft.memoryHigh = next);
    }

    public CgroupSettings withSwapMax(Limit next) {
        return edited(draft -> draft.swapMax = next);
    }

    public CgroupSettings withOomGroup(boolean next) {
        return edited(draft -> draft.oomGroup = next);
    }

    public CgroupSettings withPidsMax(Limit next) {
        return edited(draft -> draft.pidsMax = next);
    }

    public CgroupSettings withIoLimits(Map<BlockDevice, IoLimit> next) {
        return edited(draft -> draft.ioLimits = next);
    }

    public CgroupSettings withHugePagesMax(Map<Bytes, Bytes> next) {
        return edited(draft -> draft.hugePagesMax = next);
    }

    public CgroupSettings withCpuset(Cpuset next) {
        return edited(draft -> draft.cpuset = next);
    }

    /** These settings, with the chosen ones as {@code other} has them. */
    public CgroupSettings taking(Set<Setting> chosen, CgroupSettings other) {
        CgroupSettings result = this;
        for (Setting setting : chosen) {
            result = switch (setting) {
                case CPU_WEIGHT -> result.withCpuShares(other.cpuShares, other.weightCurve);
                case CPU_QUOTA ->
                    result.withCpuQuotaMicros(other.cpuQuotaMicros).withCpuPeriodMicros(other.cpuPeriodMicros);
                case CPU_BURST -> result.withCpuBurstMicros(other.cpuBurstMicros);
                case MEMORY_MAX -> result.withMemoryMax(other.memoryMax);
                case MEMORY_MIN -> result.withMemoryMin(other.memoryMin);
                case MEMORY_LOW -> result.withMemoryLow(other.memoryLow);
                case MEMORY_HIGH -> result.withMemoryHigh(other.memoryHigh);
                case SWAP_MAX -> result.withSwapMax(other.swapMax);
                case OOM_GROUP -> result.withOomGroup(other.oomGroup);
                case PIDS_MAX -> result.withPidsMax(other.pidsMax);
                case IO_MAX -> result.withIoLimits(other.ioLimits);
                case HUGE_PAGES_MAX -> result.withHugePagesMax(other.hugePagesMax);
                case CPUSET -> result.withCpuset(other.cpuset);
            };
        }
        return result;
    }

    private CgroupSettings edited(Consumer<Draft> edit) {
        Draft draft = new Draft();
        edit.accept(draft);
        return new CgroupSettings(
                draft.cpuShares,
                draft.weightCurve,
                draft.cpuQuotaMicros,
                draft.cpuPeriodMicros,
                draft.cpuBurstMicros,
                draft.memoryMax,
                draft.memoryMin,
                draft.memoryLow,
                draft.memoryHigh,
                draft.swapMax,
                draft.oomGroup,
                draft.pidsMax,
                draft.ioLimits,
                draft.hugePagesMax,
                draft.cpuset);
    }

    /** A mutable copy of these settings. */
    private final class Draft {
        CpuShares cpuShares = cpuShares();
        WeightCurve weightCurve = weightCurve();
        Limit cpuQuotaMicros = cpuQuotaMicros();
        long cpuPeriodMicros = cpuPeriodMicros();
        long cpuBurstMicros = cpuBurstMicros();
        Limit memoryMax = memoryMax();
        Bytes memoryMin = memoryMin();
        Bytes memoryLow = memoryLow();
        Limit memoryHigh = memoryHigh();
        Limit swapMax = swapMax();
        boolean oomGroup = oomGroup();
        Limit pidsMax = pidsMax();
        Map<BlockDevice, IoLimit> ioLimits = ioLimits();
        Map<Bytes, Bytes> hugePagesMax = hugePagesMax();
        Cpuset cpuset = cpuset();
    }
}
