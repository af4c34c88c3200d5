package io.cglet.agent.inspect;

import io.cglet.agent.model.api.ApiNames;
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
        EVICTED(Severity.CRITICAL),
        DELETED(Severity.CRITICAL),
        NOT_STARTED(Severity.CRITICAL),
        FAILED(Severity.CRITICAL),
        BACK_OFF(Severity.CRITICAL),
        FROZEN(Severity.CRITICAL),
        NEAR_OOM_KILL(Severity.CRITICAL),
        OUT_OF_PIDS(Severity.CRITICAL),
        OOM_KILLED(Severity.WARNING),
        RESTARTED(Severity.WARNING),
        THROTTLED_IN_BURSTS(Severity.WARNING),
        CPU_LIMIT_REACHED(Severity.WARNING),
        OUTWEIGHED(Severity.WARNING),
        CPU_CONTENDED(Severity.WARNING),
        HELD_BY_MEMORY_HIGH(Severity.WARNING),
        THRASHING(Severity.WARNING),
        HELD_BY_IO_LIMIT(Severity.WARNING),
        WAITING_FOR_IO(Severity.WARNING),
        DIFFERS_FROM_SPEC(Severity.WARNING),
        MEMORY_IS_HEAP(Severity.NOTE),
        MEMORY_IS_TMPFS(Severity.NOTE),
        MEMORY_IS_KERNEL(Severity.NOTE),
        MEMORY_IS_CACHE(Severity.NOTE);

        private final Severity severity;

        Code(Severity severity) {
            this.severity = severity;
        }

        public Severity severity() {
            return severity;
        }

        @Override
        public String toString() {
            return ApiNames.of(this);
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
