package io.cglet.cgroupfs.stats;

/**
 * The tasks of a cgroup and its descendants, threads included.
 *
 * @param limitHits refused forks. Kernels differ on whether the cgroup that forked or the one with the limit counts them
 */
public record PidsStats(long current, long limitHits) {}
