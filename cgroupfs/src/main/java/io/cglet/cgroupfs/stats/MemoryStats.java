package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Bytes;
import java.util.Optional;

/**
 * The memory of a cgroup and its descendants. A figure that this kernel does not report is zero.
 *
 * @param workingSet usage less inactive page cache, as cAdvisor and the kubelet have it
 * @param anon heaps and stacks; cAdvisor's {@code rss}
 * @param file page cache, which includes {@code shmem}; cAdvisor's {@code cache}
 * @param shmem tmpfs and shared memory, which only swap can free
 * @param kernel slab, stacks, page tables, pipes and socket buffers
 * @param kernelReclaimable the part of {@code kernel} that is cache; v1 does not say
 * @param refaults pages of files that were dropped and soon read again
 */
public record MemoryStats(
        Bytes usage,
        Bytes workingSet,
        Bytes anon,
        Bytes file,
        Bytes mappedFile,
        Bytes shmem,
        Bytes kernel,
        Bytes kernelReclaimable,
        Bytes swap,
        Optional<Bytes> peak,
        long pageFaults,
        long majorFaults,
        long refaults,
        MemoryEvents events) {}
