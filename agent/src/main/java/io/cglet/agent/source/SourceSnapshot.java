package io.cglet.agent.source;

import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.SourceKind;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * All that one source wants on the node.
 *
 * @param workloads in the order in which they are to be admitted
 * @param terminating by UID, the pods that are never to start, with the time that a running one has to stop
 * @param spent the UIDs of the pods that are to run once only, and have begun to
 */
public record SourceSnapshot(
        SourceKind kind,
        List<Workload> workloads,
        Undecided undecided,
        Map<String, Duration> terminating,
        Set<String> spent,
        ConfigObjects objects,
        Policies policies,
        DeclaredStorage storage,
        ClusterNode node) {
    /** The origin of every pod from an API server. */
    public static final String CLUSTER = "the cluster";

    /** From a source that knows no Node object. */
    public SourceSnapshot(
            SourceKind kind,
            List<Workload> workloads,
            Undecided undecided,
            Map<String, Duration> terminating,
            Set<String> spent,
            ConfigObjects objects,
            Policies policies,
            DeclaredStorage storage) {
        this(kind, workloads, undecided, terminating, spent, objects, policies, storage, ClusterNode.NONE);
    }

    /**
     * The pods that are left as they are if no workload names them.
     *
     * @param origins files, folders or a cluster whose content is not known. Without any, the snapshot is complete
     * @param names those that two files name
     * @param uids those that are bound to the node, also if what they refer to is still being read
     */
    public record Undecided(Set<String> origins, Set<NamespacedName> names, Set<String> uids) {
        public static final Undecided NONE = new Undecided(Set.of(), Set.of(), Set.of());

        public boolean isComplete() {
            return origins.isEmpty();
        }

        public boolean covers(String uid, DesiredPod pod) {
            return uids.contains(uid) || names.contains(pod.pod().key()) || coversOrigin(pod.origin());
        }

        public boolean coversOrigin(String file) {
            return origins.stream().anyMatch(origin -> (file + "/").startsWith(origin + "/"));
        }
    }

    /** From a source whose pods get their UIDs on the node. */
    public static SourceSnapshot local(
            List<Workload> workloads, Undecided undecided, ConfigObjects objects, Policies policies) {
        return new SourceSnapshot(
                SourceKind.LOCAL,
                workloads,
                undecided,
                Map.of(),
                Set.of(),
                objects,
                policies,
                DeclaredStorage.of(workloads, policies, undecided.isComplete()));
    }

    /** From a source that has read no pod yet, and so drops none. */
    public static SourceSnapshot unread(SourceKind kind, ConfigObjects objects, Policies policies) {
        // Every file is in the root folder, whose name without its slash is empty.
        Undecided all = new Undecided(Set.of(kind == SourceKind.LOCAL ? "" : CLUSTER), Set.of(), Set.of());
        return new SourceSnapshot(kind, List.of(), all, Map.of(), Set.of(), objects, policies, DeclaredStorage.NONE);
    }

    /** For an agent that has not been told which files its pods come from. */
    public SourceSnapshot incomplete() {
        Set<String> origins = new HashSet<>(undecided.origins);
        origins.addAll(unread(kind, objects, policies).undecided.origins);
        return new SourceSnapshot(
                kind,
                workloads,
                new Undecided(origins, undecided.names, undecided.uids),
                terminating,
                spent,
                objects,
                policies,
                storage.incomplete(),
                node);
    }
}
