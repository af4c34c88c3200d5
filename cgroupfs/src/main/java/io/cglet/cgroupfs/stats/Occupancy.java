package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Bytes;

/**
 * The figures of memory that say how near a shortage is.
 *
 * @param held usage less the page cache of files on a disk and, where the kernel tells it apart, its own caches
 * @param unmappedShmem the part of {@code held} that is in a tmpfs and in no process's address space, at the least
 */
public record Occupancy(Bytes workingSet, Bytes held, Bytes unmappedShmem) {}
