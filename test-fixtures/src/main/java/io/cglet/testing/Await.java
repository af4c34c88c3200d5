package io.cglet.testing;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Waits for what real processes and threads do. The deadline only keeps a failing test from hanging. */
public final class Await {
    private static final Duration TIMEOUT = Duration.ofSeconds(90);
    private static final Duration INTERVAL = Duration.ofMillis(40);

    /** Assertions that may not hold yet. */
    public interface Check {
        void run() throws Exception;
    }

    private Await() {}

    /** Repeats the check until it passes; past the deadline, fails as it last did. */
    public static void until(Check check) {
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        while (true) {
            try {
                check.run();
                return;
            } catch (Exception | AssertionError notYet) {
                if (System.nanoTime() - deadline > 0) {
                    throw new AssertionError(
                            "still not so after " + TIMEOUT.toSeconds() + " s: " + notYet.getMessage(), notYet);
                }
                LockSupport.parkNanos(INTERVAL.toNanos());
            }
        }
    }
}
