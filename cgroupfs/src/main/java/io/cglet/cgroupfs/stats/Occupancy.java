package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Bytes;

/**
 * The two figures of memory that say how near a shortage is.
 *
 * @param held usage less the page cache of files on a disk and, where the kernel tells it apart, its own caches
 */
public record Occupancy(Bytes workingSet, Bytes held) {}
