package io.cglet.agent.app;

import io.cglet.cgroupfs.linux.NativeHeap;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;

/** Gives back the memory that start-up or a burst of work took, which an idle JVM would otherwise keep. */
final class Housekeeping {
    private static final Duration AFTER_START = Duration.ofSeconds(5);
    private static final Duration AFTER_GROWTH = Duration.ofSeconds(30);
    private static final Duration INTERVAL = Duration.ofMinutes(5);

    private Moment nextAt;
    private long heapBytes = Long.MAX_VALUE;

    Housekeeping(Moment startedAt) {
        nextAt = startedAt.plus(AFTER_START);
    }

    /** The loop makes a pass at least every 10 s, which is often enough. */
    void afterPass(Moment now) {
        if (!now.isBefore(nextAt)) {
            nextAt = now.plus(INTERVAL);
            System.gc();
            NativeHeap.trim();
            heapBytes = Runtime.getRuntime().totalMemory();
        } else if (Runtime.getRuntime().totalMemory() > heapBytes) {
            nextAt = Moment.earlier(nextAt, now.plus(AFTER_GROWTH));
        }
    }
}
