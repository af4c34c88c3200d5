package io.cglet.agent.report.history;

import java.util.Optional;

/** Holds a heap setting against a memory limit. A limit of zero is none. */
final class HeapCheck {
    /** A JVM needs the rest for classes, compiled code, stacks and the collector's tables. */
    private static final long JVM_MOST_PERCENT = 90;

    private static final long JVM_USUAL_PERCENT = 75;
    private static final long GO_USUAL_PERCENT = 90;
    private static final String JVM_REMEDY = "; use -XX:MaxRAMPercentage=" + JVM_USUAL_PERCENT + " instead";

    private HeapCheck() {}

    static Optional<String> warning(HeapSetting heap, long limitBytes) {
        if (limitBytes == 0) {
            return Optional.empty();
        }
        String limit = "its limit of " + Sizing.mebibytes(limitBytes);
        String goRemedy = "; set GOMEMLIMIT to 90% of the limit, now "
                + Math.max(1, (limitBytes / 100 * GO_USUAL_PERCENT) >> 20) + "MiB";
        return Optional.of(heap).filter(it -> ignores(it, limitBytes)).map(it -> switch (it.kind()) {
            case JVM_FIXED ->
                "the JVM's heap may grow to " + Sizing.mebibytes(it.amount()) + " (" + it.option() + "), which "
                        + (it.amount() > limitBytes ? "is more than " : "leaves too little of ") + limit + JVM_REMEDY;
            case JVM_SHARE_OF_LIMIT ->
                "the JVM's heap (" + it.option() + ") leaves too little of " + limit + " for the rest of the JVM"
                        + JVM_REMEDY;
            case JVM_SHARE_OF_MACHINE ->
                "the JVM sizes its heap by the machine (" + it.option() + ") and not by " + limit + JVM_REMEDY;
            case GO_FIXED -> "the Go runtime's " + it.option() + " is more than " + limit + goRemedy;
            case GO_UNBOUNDED ->
                "a Go program without GOMEMLIMIT lets its heap double regardless of " + limit + goRemedy;
        });
    }

    private static boolean ignores(HeapSetting heap, long limitBytes) {
        return switch (heap.kind()) {
            case JVM_FIXED -> heap.amount() > limitBytes / 100 * JVM_MOST_PERCENT;
            case JVM_SHARE_OF_LIMIT -> heap.amount() > JVM_MOST_PERCENT;
            case GO_FIXED -> heap.amount() > limitBytes;
            case JVM_SHARE_OF_MACHINE, GO_UNBOUNDED -> true;
        };
    }

    /** The lowest limit that does not undercut a heap setting which is sound now. */
    static long leastLimit(HeapSetting heap, long limitBytes) {
        if (limitBytes > 0 && ignores(heap, limitBytes)) {
            return 0;
        }
        long needed = switch (heap.kind()) {
            case JVM_FIXED -> (long) (heap.amount() * 100.0 / JVM_USUAL_PERCENT);
            case GO_FIXED -> (long) (heap.amount() * 100.0 / GO_USUAL_PERCENT);
            // Its heap would shrink with the limit, and the working set does not say how much of the heap is live.
            case JVM_SHARE_OF_LIMIT -> limitBytes;
            case JVM_SHARE_OF_MACHINE, GO_UNBOUNDED -> 0;
        };
        return limitBytes > 0 ? Math.min(needed, limitBytes) : needed;
    }
}
