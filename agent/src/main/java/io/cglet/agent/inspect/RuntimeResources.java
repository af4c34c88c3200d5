package io.cglet.agent.inspect;

import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;

/** What a runtime was asked to write for a container. Zero or less means not set. */
record RuntimeResources(long cpuShares, long quotaMicros, long periodMicros, long memoryBytes) {
    CgroupSettings settings() {
        CgroupSettings usual = CgroupSettings.DEFAULTS;
        return usual.withCpuShares(cpuShares > 0 ? new CpuShares(cpuShares) : usual.cpuShares(), WeightCurve.LINEAR)
                .withCpuQuotaMicros(quotaMicros > 0 ? Limit.of(quotaMicros) : Limit.UNLIMITED)
                .withCpuPeriodMicros(
                        periodMicros >= 1000 && periodMicros <= 1_000_000 ? periodMicros : usual.cpuPeriodMicros())
                .withMemoryMax(memoryBytes > 0 ? Limit.of(memoryBytes) : Limit.UNLIMITED);
    }

    /** The kubelet's own way back from shares. The least stands for no request. */
    static long requestMillis(long shares) {
        return shares <= CpuShares.MIN.value() ? 0 : (new CpuShares(shares).value() * 1000 + 1023) / 1024;
    }
}
