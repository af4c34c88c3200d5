package io.cglet.cgroupfs;

import java.time.Duration;
import java.util.Optional;

/**
 * What a cgroup and those below it use and have used. A figure whose controller is missing is zero. Some v1 kernels
 * count IO only on disks where the cgroup has a limit.
 */
public record Usage(
        Duration cpuTime,
        long periods,
        long throttledPeriods,
        Duration throttledTime,
        Bytes memoryCurrent,
        Optional<Bytes> memoryPeak,
        Bytes workingSet,
        long pidsCurrent,
        Bytes ioRead,
        Bytes ioWritten) {}
