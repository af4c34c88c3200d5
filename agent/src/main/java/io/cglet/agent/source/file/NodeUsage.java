package io.cglet.agent.source.file;

import io.cglet.agent.model.manifest.Footprint;
import java.util.Optional;

/** What all files and applied objects together take of the node's limits. */
final class NodeUsage {
    /** Leaves enough heap to read one more file. */
    private static final int LOADED_PERCENT_OF_HEAP = 55;

    /** Said of what {@link #canLoad} turns down. */
    static final String TOO_LARGE = "it exceeds the node's limits and is too large to load";

    private final long loadableBytes;
    private Footprint total = Footprint.NONE;

    NodeUsage(long heapBytes) {
        loadableBytes = heapBytes / 100 * LOADED_PERCENT_OF_HEAP;
    }

    Optional<String> refusal(Footprint before, Footprint after) {
        return total.minus(before).plus(after).excessOver(total);
    }

    /** Earlier releases had no limits. What they accepted stays in force for as long as the heap can hold it. */
    boolean canLoad(Footprint stored) {
        return refusal(Footprint.NONE, stored).isEmpty() || total.plus(stored).estimatedHeapBytes() <= loadableBytes;
    }

    void replace(Footprint before, Footprint after) {
        total = total.minus(before).plus(after);
    }
}
