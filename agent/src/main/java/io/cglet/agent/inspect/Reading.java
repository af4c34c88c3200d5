package io.cglet.agent.inspect;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.CpuLimits;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/**
 * One line of a view: a cgroup's own limits and its use. A figure that nothing counts is empty.
 *
 * @param memoryMax in bytes
 * @param oomKills since the cgroup was made
 */
public record Reading(
        CgroupIdentity identity,
        CpuLimits cpuLimits,
        Limit memoryMax,
        Limit pidsMax,
        Optional<CpuStats> cpu,
        Optional<Rates> rates,
        Optional<Bytes> workingSet,
        OptionalLong tasks,
        Map<Pressure.Resource, Pressure> pressure,
        long oomKills) {

    /** The percentage of the last 10 seconds in which some task waited for the resource. */
    public OptionalDouble stalled(Pressure.Resource resource) {
        Pressure found = pressure.get(resource);
        return found == null
                ? OptionalDouble.empty()
                : OptionalDouble.of(found.some().avg10());
    }
}
