package io.cglet.agent.policy.eviction;

import io.cglet.cgroupfs.machine.DiskSpace;

/** How much is left of something, in bytes, inodes or tasks. */
public record SignalObservation(long available, long capacity) {
    public static SignalObservation of(long capacity, long used) {
        return new SignalObservation(Math.max(0, capacity - used), capacity);
    }

    public static SignalObservation ofBytes(DiskSpace disk) {
        return new SignalObservation(disk.available().value(), disk.capacity().value());
    }

    public static SignalObservation ofInodes(DiskSpace disk) {
        return new SignalObservation(disk.freeInodes(), disk.inodes());
    }

    public long used() {
        return capacity - available;
    }
}
