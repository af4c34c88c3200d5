package io.cglet.testing;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.Predicate;

/**
 * Waits for what real processes and threads do. The deadline only keeps a failing test from hanging. {@link #until}
 * takes whatever is thrown to mean "not yet"; the other methods pass it on at once.
 */
public final class Await {
    /** Long enough for an emulated guest. */
    public static final Duration PATIENCE =
            Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("PATIENCE_SECONDS", "300")));

    private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(90);
    private static final Duration CHECK_PAUSE = Duration.ofMillis(40);
    private static final Duration LEAST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(3);

    /** Assertions that may not hold yet. */
    public interface Check {
        void run() throws Exception;
    }

    private Await() {}

    /** Repeats the check until it passes; past the deadline, fails as it last did. */
    public static void until(Check check) {
        try {
            poll(
                    CHECK_TIMEOUT,
                    lookNanos -> CHECK_PAUSE.toNanos(),
                    () -> failureOf(check),
                    Optional::isEmpty,
                    last -> stillNotSo(last.orElseThrow()));
        } catch (Exception interrupted) {
            Thread.currentThread().interrupt();
            throw new AssertionError(interrupted);
        }
    }

    public static void condition(String what, Callable<Boolean> condition) throws Exception {
        condition(what, PATIENCE, condition);
    }

    public static void condition(String what, Duration timeout, Callable<Boolean> condition) throws Exception {
        poll(timeout, Await::pauseAfter, condition, Boolean.TRUE::equals, last -> gaveUp(what, last));
    }

    /** The first value that passes. A failure shows the last one seen. */
    public static <T> T value(String what, Callable<T> look, Predicate<? super T> passes) throws Exception {
        return poll(PATIENCE, Await::pauseAfter, look, passes, last -> gaveUp(what, last));
    }

    /** The same, with a fixed pause between looks. */
    public static <T> T value(
            String what, Duration timeout, Duration pause, Callable<T> look, Predicate<? super T> passes)
            throws Exception {
        return poll(timeout, lookNanos -> pause.toNanos(), look, passes, last -> gaveUp(what, last));
    }

    private static <T> T poll(
            Duration timeout,
            LongUnaryOperator pauseNanos,
            Callable<T> look,
            Predicate<? super T> passes,
            Function<T, AssertionError> failure)
            throws Exception {
        long start = System.nanoTime();
        while (true) {
            long lookedAt = System.nanoTime();
            T seen = look.call();
            if (passes.test(seen)) {
                return seen;
            }
            if (System.nanoTime() - start > timeout.toNanos()) {
                throw failure.apply(seen);
            }
            TimeUnit.NANOSECONDS.sleep(pauseNanos.applyAsLong(System.nanoTime() - lookedAt));
        }
    }

    /** A costly look is made less often, or it would take the CPU from what it waits for. */
    private static long pauseAfter(long lookNanos) {
        return Math.min(LEAST_PAUSE.toNanos() + 4 * lookNanos, LONGEST_PAUSE.toNanos());
    }

    private static Optional<Throwable> failureOf(Check check) {
        try {
            check.run();
            return Optional.empty();
        } catch (Exception | AssertionError notYet) {
            return Optional.of(notYet);
        }
    }

    private static AssertionError stillNotSo(Throwable last) {
        return new AssertionError("still not so after " + CHECK_TIMEOUT.toSeconds() + " s: " + last.getMessage(), last);
    }

    private static AssertionError gaveUp(String what, Object last) {
        return new AssertionError("gave up waiting for " + what + "; last seen: " + last);
    }
}
