package io.cglet.agent.report.status;

/**
 * What a pod got.
 *
 * @param averageCpuMillis from its start until now, or until it finished
 * @param throttledPercent the share of the scheduler's periods in which it ran out of quota
 */
public record Consumption(long averageCpuMillis, long throttledPercent, long peakMemoryBytes, long oomKills) {}
