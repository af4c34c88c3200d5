package io.cglet.agent.policy.eviction;

/**
 * How a level stands to a threshold, in the level's units.
 *
 * @param target what has to be available for the shortage to be over
 * @param material the least change that is worth a sample of the pods, or an eviction
 * @param ample with this much available, what happened before has no part in the next shortage
 * @param due whether a pod has to go, if one is a cause
 */
public record Margin(SignalObservation level, long target, long material, long ample, boolean due) {
    /** A stall has no threshold of memory, so what counts is who took the last quarter. */
    public static Margin ofStall(SignalObservation memory, boolean due) {
        return new Margin(memory, 0, ThresholdState.MATERIAL_MEMORY_BYTES, memory.capacity() / 4, due);
    }
}
