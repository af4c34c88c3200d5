package io.cglet.cgroupfs.subtree;

import java.util.Optional;

/** One fact about whether this machine lets this user enforce limits, and what to do about it if it is a lack. */
public record Finding(Level level, String text, Optional<String> remedy) {
    public enum Level {
        OK,
        /** Pods can run, but not with every setting. */
        WARNING,
        /** No subtree can be claimed. */
        FAILURE
    }

    public static Finding ok(String text) {
        return new Finding(Level.OK, text, Optional.empty());
    }

    public static Finding warning(String text, String remedy) {
        return new Finding(Level.WARNING, text, Optional.of(remedy));
    }

    public static Finding failure(String text, String remedy) {
        return new Finding(Level.FAILURE, text, Optional.of(remedy));
    }
}
