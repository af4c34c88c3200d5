package io.cglet.cgroupfs;

import java.util.Map;

/**
 * The whole truth for one cgroup: what is left at its default here is reset in the kernel. Memory limits are in bytes.
 * Values beyond what the kernel can hold are fine; they become the nearest that it can.
 *
 * @param cpuBurstMicros unused quota that may be saved up; counts only with a quota, and only up to it
 * @param swapMax swap alone, on top of {@code memoryMax}; v1 can limit it only where {@code memoryMax} is set
 */
public record CgroupSettings(
        CpuShares cpuShares,
        WeightCurve weightCurve,
        Limit cpuQuotaMicros,
        long cpuPeriodMicros,
        long cpuBurstMicros,
        Limit memoryMax,
        Bytes memoryMin,
        Limit memoryHigh,
        Limit swapMax,
        boolean oomGroup,
        Limit pidsMax,
        Map<BlockDevice, IoLimit> ioLimits) {

    /** What a new cgroup holds. */
    public static final CgroupSettings DEFAULTS = new CgroupSettings(
            CpuShares.DEFAULT,
            WeightCurve.QUADRATIC,
            Limit.UNLIMITED,
            100_000,
            0,
            Limit.UNLIMITED,
            Bytes.ZERO,
            Limit.UNLIMITED,
            Limit.UNLIMITED,
            false,
            Limit.UNLIMITED,
            Map.of());

    public CgroupSettings {
        if (cpuPeriodMicros < 1000 || cpuPeriodMicros > 1_000_000) {
            throw new IllegalArgumentException("a CPU period must be from 1 ms to 1 s, not " + cpuPeriodMicros + " us");
        }
        if (cpuBurstMicros < 0) {
            throw new IllegalArgumentException("a CPU burst cannot be negative: " + cpuBurstMicros);
        }
        ioLimits = Map.copyOf(ioLimits);
    }

    public CgroupSettings withCpuShares(CpuShares cpuShares, WeightCurve weightCurve) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withCpuQuotaMicros(Limit cpuQuotaMicros) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withCpuPeriodMicros(long cpuPeriodMicros) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withCpuBurstMicros(long cpuBurstMicros) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withMemoryMax(Limit memoryMax) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withMemoryMin(Bytes memoryMin) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withMemoryHigh(Limit memoryHigh) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withSwapMax(Limit swapMax) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withOomGroup(boolean oomGroup) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withPidsMax(Limit pidsMax) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }

    public CgroupSettings withIoLimits(Map<BlockDevice, IoLimit> ioLimits) {
        return new CgroupSettings(
                cpuShares,
                weightCurve,
                cpuQuotaMicros,
                cpuPeriodMicros,
                cpuBurstMicros,
                memoryMax,
                memoryMin,
                memoryHigh,
                swapMax,
                oomGroup,
                pidsMax,
                ioLimits);
    }
}
