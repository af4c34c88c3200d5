package io.cglet.cgroupfs.stats;

import java.time.Duration;

/**
 * CPU time since the cgroup was made, with that of its descendants.
 *
 * @param periods quota periods in which it wanted to run. These and the throttling are of its own quota alone
 */
public record CpuStats(
        Duration usage, Duration user, Duration system, long periods, long throttledPeriods, Duration throttled) {}
