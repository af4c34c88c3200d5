package io.cglet.cgroupfs.stats;

import java.util.Collection;

/** What a cgroup and its descendants have read from and written to a disk. */
public record IoStats(long readBytes, long writtenBytes, long reads, long writes) {
    public static final IoStats NONE = new IoStats(0, 0, 0, 0);

    public static IoStats sum(Collection<IoStats> disks) {
        IoStats total = NONE;
        for (IoStats disk : disks) {
            total = total.plus(disk);
        }
        return total;
    }

    public IoStats plus(IoStats other) {
        return new IoStats(
                readBytes + other.readBytes,
                writtenBytes + other.writtenBytes,
                reads + other.reads,
                writes + other.writes);
    }
}
