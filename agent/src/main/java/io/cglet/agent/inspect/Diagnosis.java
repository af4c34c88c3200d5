package io.cglet.agent.inspect;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * One reason why a workload is slow or dead.
 *
 * @param subject the full name of the cgroup where the cause lies, which may be an ancestor of the one asked about
 */
public record Diagnosis(Code code, String subject, String summary, List<String> evidence, String remedy) {

    /** How much it matters. */
    public enum Severity {
        /** It does not run, or is about to be killed. */
        CRITICAL,
        /** It is slowed, or was killed. */
        WARNING,
        /** It explains a figure that could alarm. */
        NOTE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** What was found, in the order in which it is reported. */
    public enum Code {
        EVICTED("Evicted", Severity.CRITICAL),
        DELETED("Deleted", Severity.CRITICAL),
        NOT_STARTED("NotStarted", Severity.CRITICAL),
        FAILED("Failed", Severity.CRITICAL),
        BACK_OFF("BackOff", Severity.CRITICAL),
        FROZEN("Frozen", Severity.CRITICAL),
        NEAR_OOM_KILL("NearOomKill", Severity.CRITICAL),
        OUT_OF_PIDS("OutOfPids", Severity.CRITICAL),
        OOM_KILLED("OomKilled", Severity.WARNING),
        RESTARTED("Restarted", Severity.WARNING),
        THROTTLED_IN_BURSTS("ThrottledInBursts", Severity.WARNING),
        CPU_LIMIT_REACHED("CpuLimitReached", Severity.WARNING),
        OUTWEIGHED("Outweighed", Severity.WARNING),
        CPU_CONTENDED("CpuContended", Severity.WARNING),
        HELD_BY_MEMORY_HIGH("HeldByMemoryHigh", Severity.WARNING),
        THRASHING("Thrashing", Severity.WARNING),
        HELD_BY_IO_LIMIT("HeldByIoLimit", Severity.WARNING),
        WAITING_FOR_IO("WaitingForIo", Severity.WARNING),
        DIFFERS_FROM_SPEC("DiffersFromSpec", Severity.WARNING),
        MEMORY_IS_HEAP("MemoryIsHeap", Severity.NOTE),
        MEMORY_IS_TMPFS("MemoryIsTmpfs", Severity.NOTE),
        MEMORY_IS_KERNEL("MemoryIsKernel", Severity.NOTE),
        MEMORY_IS_CACHE("MemoryIsCache", Severity.NOTE);

        private final String apiName;
        private final Severity severity;

        Code(String apiName, Severity severity) {
            this.apiName = apiName;
            this.severity = severity;
        }

        public Severity severity() {
            return severity;
        }

        @Override
        public String toString() {
            return apiName;
        }
    }

    public Diagnosis {
        evidence = List.copyOf(evidence);
    }

    Diagnosis withEvidence(String more) {
        return new Diagnosis(
                code,
                subject,
                summary,
                Stream.concat(evidence.stream(), Stream.of(more)).toList(),
                remedy);
    }
}
