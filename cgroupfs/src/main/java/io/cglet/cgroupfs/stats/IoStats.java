package io.cglet.cgroupfs.stats;

/** What a cgroup and its descendants have read from and written to a disk. */
public record IoStats(long readBytes, long writtenBytes, long reads, long writes) {
    public static final IoStats NONE = new IoStats(0, 0, 0, 0);

    /** What it has more than the other, and no less than nothing. */
    IoStats beyond(IoStats other) {
        return new IoStats(
                Math.max(0, readBytes - other.readBytes),
                Math.max(0, writtenBytes - other.writtenBytes),
                Math.max(0, reads - other.reads),
                Math.max(0, writes - other.writes));
    }

    public IoStats plus(IoStats other) {
        return new IoStats(
                readBytes + other.readBytes,
                writtenBytes + other.writtenBytes,
                reads + other.reads,
                writes + other.writes);
    }
}
