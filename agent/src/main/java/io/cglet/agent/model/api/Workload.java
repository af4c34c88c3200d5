package io.cglet.agent.model.api;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A Pod, or a controller that stands for some number of like pods.
 *
 * @param firstOrdinal the number in the first replica's name
 * @param template the pod under the workload's own name
 * @param job present for a Job
 * @param origin the file or other source that it was read from
 */
public record Workload(
        Kind kind, int replicas, int firstOrdinal, Pod template, Optional<JobLimits> job, String origin, int line) {
    /** The kinds that hold pods. */
    public enum Kind {
        POD,
        DEPLOYMENT,
        STATEFUL_SET,
        DAEMON_SET,
        JOB;

        /** The name that a manifest uses. */
        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    /** When a Job gives up: after more than {@code backoffLimit} failures, or at its deadline. */
    public record JobLimits(int backoffLimit, OptionalLong activeDeadlineSeconds) {}

    /** The workload whose template a pod is made from, such as a Deployment. */
    public record Owner(String kind, String name) {}

    public static Workload of(Pod pod, String origin) {
        return new Workload(Kind.POD, 1, 0, pod, Optional.empty(), origin, 0);
    }

    /** As a source holds it, where an edit that only moves it within its file is no change. */
    public Workload from(String source) {
        return new Workload(kind, replicas, firstOrdinal, template, job, source, 0);
    }

    public NamespacedName key() {
        return template.key();
    }

    /** Empty for a Pod. */
    public Optional<Owner> owner() {
        return kind == Kind.POD ? Optional.empty() : Optional.of(new Owner(kind.toString(), key().name()));
    }

    /** A Pod and a DaemonSet keep their name; replicas become {@code name-0}, {@code name-1}. */
    public List<NamespacedName> podKeys() {
        NamespacedName key = key();
        if (kind == Kind.POD || kind == Kind.DAEMON_SET) {
            return List.of(key);
        }
        List<NamespacedName> keys = new ArrayList<>();
        for (long replica = 0; replica < replicas; replica++) {
            keys.add(new NamespacedName(key.namespace(), key.name() + "-" + (firstOrdinal + replica)));
        }
        return keys;
    }
}
