package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A Pod, or a controller that stands for some number of like pods.
 *
 * @param firstOrdinal the number in the first replica's name
 * @param template the pod under the workload's own name
 * @param job present for a Job
 */
public record Workload(
        Kind kind, int replicas, int firstOrdinal, Pod template, Optional<JobLimits> job, String file, int line) {
    /** The kinds that hold pods. */
    public enum Kind {
        POD("Pod"),
        DEPLOYMENT("Deployment"),
        STATEFUL_SET("StatefulSet"),
        DAEMON_SET("DaemonSet"),
        JOB("Job");

        private final String apiName;

        Kind(String apiName) {
            this.apiName = apiName;
        }

        /** The name that a manifest uses. */
        @Override
        public String toString() {
            return apiName;
        }
    }

    /** When a Job gives up: after more than {@code backoffLimit} failures, or at its deadline. */
    public record JobLimits(int backoffLimit, Optional<Duration> activeDeadline) {}

    public NamespacedName key() {
        return template.key();
    }

    /** Empty for a Pod. */
    public Optional<DesiredPod.Owner> owner() {
        return kind == Kind.POD ? Optional.empty() : Optional.of(new DesiredPod.Owner(kind.toString(), key().name()));
    }

    /** The pods to run. A Pod and a DaemonSet keep their name; replicas become {@code name-0}, {@code name-1}. */
    public List<Pod> pods() {
        return podKeys().stream().map(key -> template.withName(key.name())).toList();
    }

    /** The keys of {@link #pods}. */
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
