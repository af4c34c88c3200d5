package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.Pod;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The Node that new pods are held to. A rejection is final, and the watch of pods may be ahead of the Node's, so as in the
 * kubelet the Node is read afresh before a pod is rejected for its labels or taints. It works on the source's thread.
 */
final class LatestNode {
    private final Reflector.Context context;
    private final Reflector watched;
    private final String name;
    private final Runnable changed;

    /** By UID, whether the pod may go to admission. */
    private final Map<String, Boolean> settled = new HashMap<>();

    private JsonNode read = MissingNode.getInstance();

    LatestNode(Reflector.Context context, Reflector watched, String name, Runnable changed) {
        this.context = context;
        this.watched = watched;
        this.name = name;
        this.changed = changed;
    }

    ClusterNode get() {
        return ClusterNode.of(Stream.concat(watched.objects().values().stream(), Stream.of(read))
                .max(Comparator.comparingLong(
                        it -> it.at("/metadata/resourceVersion").asLong()))
                .orElseThrow());
    }

    /** False while the Node is being read for this pod. If that fails, the watch's copy decides. */
    boolean isSettledFor(String uid, Pod pod) {
        return settled.computeIfAbsent(uid, any -> {
            boolean suits = get().rejection(pod, name).isEmpty();
            if (!suits) {
                readFor(uid);
            }
            return suits;
        });
    }

    private void readFor(String uid) {
        var unused = context.api()
                .send("GET", Api.nodePath(name), Optional.empty(), Api.TIMEOUT)
                .whenCompleteAsync(
                        (node, failure) -> {
                            read = failure == null ? node : read;
                            settled.replace(uid, true);
                            changed.run();
                        },
                        context.worker());
    }

    void retain(Set<String> uids) {
        settled.keySet().retainAll(uids);
    }
}
