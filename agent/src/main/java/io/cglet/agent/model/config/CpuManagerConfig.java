package io.cglet.agent.model.config;

import io.cglet.cgroupfs.IdSet;
import java.util.Set;

/**
 * How containers get CPUs of their own.
 *
 * @param pins whether the policy is {@code static}
 * @param reservedCpus {@code reservedSystemCPUs}; if empty, they are picked to cover the reserved cpu
 * @param alignsPods whether a pod's containers share one choice of NUMA nodes
 */
public record CpuManagerConfig(
        boolean pins, IdSet reservedCpus, Set<Option> options, Alignment alignment, boolean alignsPods) {
    static final CpuManagerConfig NONE = new CpuManagerConfig(false, IdSet.EMPTY, Set.of(), Alignment.NONE, false);

    /** Named in the configuration in lower case, with hyphens. */
    public enum Option {
        FULL_PCPUS_ONLY,
        STRICT_CPU_RESERVATION,
        DISTRIBUTE_CPUS_ACROSS_NUMA,
        PREFER_ALIGN_CPUS_BY_UNCORECACHE
    }

    /** {@code topologyManagerPolicy}, named likewise. */
    public enum Alignment {
        NONE,
        BEST_EFFORT,
        RESTRICTED,
        SINGLE_NUMA_NODE
    }

    public boolean has(Option option) {
        return options.contains(option);
    }
}
