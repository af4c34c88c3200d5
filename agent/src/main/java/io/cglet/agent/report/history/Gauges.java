package io.cglet.agent.report.history;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CpuStats;
import java.util.Optional;

/** What the sampler reads of a cgroup. Each answer is empty if the cgroup is gone. */
interface Gauges {
    Optional<CpuStats> cpu(CgroupPath path);

    Optional<Bytes> workingSet(CgroupPath path);

    /** That of its largest process, if that is a JVM or a Go program. */
    Optional<HeapSetting> heap(CgroupPath path);
}
