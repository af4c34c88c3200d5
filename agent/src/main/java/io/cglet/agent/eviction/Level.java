package io.cglet.agent.eviction;

/** How much is left of something, in bytes, inodes or tasks. */
public record Level(long available, long capacity) {
    public static Level of(long capacity, long used) {
        return new Level(Math.max(0, capacity - used), capacity);
    }
}
