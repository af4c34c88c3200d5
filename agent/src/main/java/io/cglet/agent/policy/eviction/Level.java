package io.cglet.agent.policy.eviction;

import io.cglet.cgroupfs.machine.DiskSpace;

/** How much is left of something, in bytes, inodes or tasks. */
public record Level(long available, long capacity) {
    public static Level of(long capacity, long used) {
        return new Level(Math.max(0, capacity - used), capacity);
    }

    public static Level ofBytes(DiskSpace disk) {
        return new Level(disk.available().value(), disk.capacity().value());
    }

    public static Level ofInodes(DiskSpace disk) {
        return new Level(disk.freeInodes(), disk.inodes());
    }

    public long used() {
        return capacity - available;
    }
}
