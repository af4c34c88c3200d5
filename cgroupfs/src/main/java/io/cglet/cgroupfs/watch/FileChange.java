package io.cglet.cgroupfs.watch;

/** Something that happened to the entry {@code name} of a watched folder or, if it is empty, to the watched path. */
public record FileChange(String name, Kind kind) {
    public enum Kind {
        MODIFIED,
        CLOSED_AFTER_WRITE,
        CREATED,
        MOVED_IN,
        /** Deleted, or renamed to something else. */
        REMOVED,
        ATTRIBUTES,
        /** The watched path itself was deleted, renamed or unmounted. The watch has ended. */
        GONE,
        /** The kernel dropped events, so anything may have changed. */
        OVERFLOW
    }
}
