package io.cglet.cgroupfs;

/**
 * How often limits were hit in a cgroup and those below it. Some kernels forget the share of a cgroup that is removed, so
 * a count can fall.
 *
 * @param oomKills processes killed for lack of memory, whichever limit was reached
 * @param pidsLimitHits refused forks. Kernels differ on whether the cgroup that forked or the one with the limit counts
 *     them, so ask the one with the limit and watch both
 */
public record Counters(long oomKills, long pidsLimitHits) {}
