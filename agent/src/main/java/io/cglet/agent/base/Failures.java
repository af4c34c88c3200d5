package io.cglet.agent.base;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletionException;

/** Puts failures into words. The JDK leaves the reason out of the commonest file errors' messages. */
public final class Failures {
    private Failures() {}

    public static String describe(Throwable thrown) {
        Throwable failure = unwrapped(thrown);
        String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        if (failure instanceof NoSuchFileException) {
            return message + ": no such file or folder";
        }
        if (failure instanceof AccessDeniedException) {
            return message + ": permission denied";
        }
        if (failure instanceof NotDirectoryException || failure instanceof FileAlreadyExistsException) {
            return message + ": not a folder";
        }
        return message;
    }

    /** For where a failure of I/O and a bug both end up. */
    public static String describeAny(Throwable failure) {
        return isBug(failure) ? describeBug(unwrapped(failure)) : describe(failure);
    }

    public static boolean isBug(Throwable failure) {
        return !(unwrapped(failure) instanceof IOException);
    }

    private static Throwable unwrapped(Throwable failure) {
        return (failure instanceof CompletionException || failure instanceof UncheckedIOException)
                        && failure.getCause() != null
                ? unwrapped(failure.getCause())
                : failure;
    }

    /** For an exception that nobody expected: enough to find the place, on one line. */
    private static String describeBug(Throwable bug) {
        return "internal error: " + bug
                + Arrays.stream(bug.getStackTrace())
                        .filter(frame -> frame.getClassName().startsWith("io.cglet."))
                        .findFirst()
                        .map(frame -> " at " + frame)
                        .orElse("");
    }
}
