package io.cglet.agent.source;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What a cluster wants on the node.
 *
 * @param bound the UIDs of all its pods here; empty until a complete list has been had, and then no pod is dropped
 * @param pods those for which all that they refer to has been asked for
 * @param over the UIDs of those that are never to start, with the time that a running one has to stop
 * @param spent the UIDs of those that are to run once only, and have begun to
 */
public record ClusterPods(
        Optional<Set<String>> bound,
        Map<NamespacedName, DesiredPod> pods,
        Map<String, Duration> over,
        Set<String> spent,
        ConfigObjects objects,
        Policies runtimeClasses) {
    public static final String ORIGIN = "the cluster";
    public static final ClusterPods UNKNOWN =
            new ClusterPods(Optional.empty(), Map.of(), Map.of(), Set.of(), ConfigObjects.NONE, Policies.NONE);
}
