package io.cglet.cgroupfs.stats;

/**
 * How often memory ran short. v2 includes descendants. v1 has only {@code max} and {@code oomKills}, for the cgroup
 * itself.
 *
 * @param high times that it was slowed at its throttling limit
 * @param max times that it reached its limit, and had to reclaim
 * @param oom times that reclaim was not enough
 * @param oomKills processes killed, whoever's limit was reached
 */
public record MemoryEvents(long high, long max, long oom, long oomKills) {}
