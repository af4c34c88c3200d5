package io.cglet.agent.source.file;

import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;

/** A change of a file that is not in force yet. How long it waits depends on how sure it is that the file is whole. */
record PendingChange(Kind kind, Moment at) {
    /** Other files that keep changing hold a removal back for no longer than this. */
    private static final Duration LONGEST_WAIT_FOR_OTHERS = Duration.ofSeconds(10);

    enum Kind {
        RENAMED(0, 500),
        /** A link on the way to it leads somewhere else, or its folder was renamed into place. */
        SWAPPED(0, 500),
        /** A script may close the file and open it again to append the next part. */
        WRITTEN(1_500, 5_000),
        /** Changed without a notice, as on NFS. */
        UNSEEN(1_500, 5_000),
        /** Setting a file's time looks the same, and no close follows that, so the wait has an end. */
        OPEN(5_000, 60_000),
        /** Found when the agent starts. */
        EARLIER(0, 5_000),
        /** Editors take a file away for a moment. */
        MISSING(500, 500);

        final Duration beforeReading;
        final Duration beforeRemoving;

        Kind(long beforeReadingMillis, long beforeRemovingMillis) {
            beforeReading = Duration.ofMillis(beforeReadingMillis);
            beforeRemoving = Duration.ofMillis(beforeRemovingMillis);
        }
    }

    boolean isWhole() {
        return kind == Kind.RENAMED || kind == Kind.SWAPPED;
    }

    /** Whether someone was seen to save this very file. */
    boolean isSaved() {
        return kind == Kind.RENAMED || kind == Kind.WRITTEN || kind == Kind.OPEN;
    }

    Moment readAt() {
        return at.plus(kind.beforeReading);
    }

    /** What one file loses may be on its way into another, so it also waits until those have been read. */
    Moment removeAt(Moment othersReadAt) {
        return Moment.later(
                at.plus(kind.beforeRemoving), Moment.earlier(othersReadAt, at.plus(LONGEST_WAIT_FOR_OTHERS)));
    }
}
