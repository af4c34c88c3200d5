package io.cglet.agent.model.api;

import io.cglet.cgroupfs.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * A pod's {@code cglet/} annotations.
 *
 * @param cpuBurstPercent each container's burst, as a share of its quota
 */
public record PodAnnotations(
        OptionalLong pids,
        List<IoRule> io,
        OptionalInt cpuBurstPercent,
        BackOff backOff,
        Optional<OomKill> oomKill,
        AdjustmentAnnotations adjustments) {
    public static final String PIDS = "cglet/pids";
    public static final String IO = "cglet/io";
    public static final String CPU_BURST = "cglet/cpu-burst";
    public static final String BACKOFF = "cglet/backoff";
    public static final String OOM_KILL = "cglet/oom-kill";
    /** Added to a pod in views: where it was read, a file or the object that was applied. */
    public static final String SOURCE = "cglet/source";

    /** Added in views when no limit is enforced. */
    public static final String SIMULATED = "cglet/simulated";

    /** Added to a workload in views while {@code cglet stop} holds it down. */
    public static final String STOPPED = "cglet/stopped";

    /** Those that views add. In a manifest they mean nothing, so that a view can be read back. */
    public static final List<String> REPORTED = List.of(SOURCE, SIMULATED);

    /** Kubernetes' own, which a CNI plugin enforces. */
    public static final List<String> BANDWIDTH =
            List.of("kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth");

    /** Kubernetes' older form of {@code appArmorProfile}. The container's name follows. */
    public static final String APPARMOR = "container.apparmor.security.beta.kubernetes.io/";

    public static final List<String> KEYS = Stream.concat(
                    Stream.of(PIDS, IO, CPU_BURST, BACKOFF, OOM_KILL), AdjustmentAnnotations.KEYS.stream())
            .toList();

    /** The annotation that asks for a setting, if one does. */
    public static Optional<String> keyOf(Setting setting) {
        return Optional.ofNullable(
                switch (setting) {
                    case PIDS_MAX -> PIDS;
                    case IO_MAX -> IO;
                    case CPU_BURST -> CPU_BURST;
                    case OOM_GROUP -> OOM_KILL;
                    default -> null;
                });
    }

    /** Limits for the disk that holds {@code path}: bytes and operations per second. */
    public record IoRule(
            String path, OptionalLong readBps, OptionalLong writeBps, OptionalLong readIops, OptionalLong writeIops) {
        /** As the annotation spells it. */
        @Override
        public String toString() {
            return path
                    + rate("rbps", readBps)
                    + rate("wbps", writeBps)
                    + rate("riops", readIops)
                    + rate("wiops", writeIops);
        }

        private static String rate(String key, OptionalLong rate) {
            return rate.isPresent() ? " " + key + "=" + rate.getAsLong() : "";
        }
    }

    /** The parts of the node's restart timing that a pod replaces. */
    public record BackOff(Optional<Duration> initial, Optional<Duration> max, Optional<Duration> reset) {
        static final BackOff NONE = new BackOff(Optional.empty(), Optional.empty(), Optional.empty());
    }

    /** What an OOM kill takes. */
    public enum OomKill {
        PROCESS,
        CONTAINER
    }

    /**
     * Parses a pod's annotations.
     *
     * @throws IllegalArgumentException if one is invalid, which is never so for a pod from the manifest reader
     */
    public static PodAnnotations of(Pod pod) {
        return of(pod.metadata().annotations());
    }

    /**
     * Parses annotations by key, passing over those that are not cglet's.
     *
     * @throws IllegalArgumentException if one is invalid; the message says what to write instead
     */
    public static PodAnnotations of(Map<String, String> annotations) {
        String pids = annotations.get(PIDS);
        String io = annotations.get(IO);
        String burst = annotations.get(CPU_BURST);
        String backOff = annotations.get(BACKOFF);
        String oomKill = annotations.get(OOM_KILL);
        return new PodAnnotations(
                pids == null ? OptionalLong.empty() : OptionalLong.of(AnnotationSyntax.pids(pids.strip())),
                io == null ? List.of() : AnnotationSyntax.io(io),
                burst == null ? OptionalInt.empty() : OptionalInt.of(AnnotationSyntax.percent(burst.strip())),
                backOff == null ? BackOff.NONE : AnnotationSyntax.backOff(backOff),
                oomKill == null ? Optional.empty() : Optional.of(AnnotationSyntax.oomKill(oomKill.strip())),
                AdjustmentAnnotations.of(annotations));
    }
}
