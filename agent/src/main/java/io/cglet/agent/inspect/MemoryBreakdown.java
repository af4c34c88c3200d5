package io.cglet.agent.inspect;

import io.cglet.cgroupfs.stats.MemoryStats;

/**
 * What a cgroup's memory is, in bytes.
 *
 * @param cache of files, and on v2 of the kernel too: what reclaim can free without swap
 */
public record MemoryBreakdown(long heap, long tmpfs, long kernel, long cache) {
    public static MemoryBreakdown of(MemoryStats memory) {
        long reclaimable =
                Math.min(memory.kernel().value(), memory.kernelReclaimable().value());
        return new MemoryBreakdown(
                memory.anon().value(),
                memory.shmem().value(),
                memory.kernel().value() - reclaimable,
                Math.max(0, memory.file().value() - memory.shmem().value()) + reclaimable);
    }

    /** What only swap or a kill can free. */
    long held() {
        return heap + tmpfs + kernel;
    }

    @Override
    public String toString() {
        return "heap " + Units.bytes(heap) + ", tmpfs " + Units.bytes(tmpfs) + ", kernel " + Units.bytes(kernel)
                + ", cache " + Units.bytes(cache);
    }
}
