package io.cglet.cgroupfs.stats;

/** What a cgroup and its descendants have read from and written to a disk. */
public record IoStats(long readBytes, long writtenBytes, long reads, long writes) {
    public static final IoStats NONE = new IoStats(0, 0, 0, 0);

    public IoStats plus(IoStats other) {
        return new IoStats(readBytes + other.readBytes, writtenBytes + other.writtenBytes, reads + other.reads, writes + other.writes);
    }
}
