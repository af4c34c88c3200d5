package io.cglet.agent.pods;

import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** What the sources last said, and what a pod may refer to there. A cluster's pods and the files' see none of each other's objects. */
final class Sources {
    private final Map<SourceKind, SourceState> heardFrom = new EnumMap<>(SourceKind.class);

    /** Says whether it is the first of its kind. */
    boolean put(SourceState state) {
        return heardFrom.put(state.snapshot().kind(), state) == null;
    }

    List<SourceState> all() {
        return List.copyOf(heardFrom.values());
    }

    SourceState of(SourceKind kind) {
        return Objects.requireNonNullElseGet(heardFrom.get(kind), () -> SourceState.unread(kind));
    }

    /** Its policies are the ones that the node enforces. An API server enforces its own. */
    SourceSnapshot local() {
        return of(SourceKind.LOCAL).snapshot();
    }

    ClusterNode clusterNode() {
        SourceState cluster = heardFrom.get(SourceKind.API_SERVER);
        return cluster == null ? ClusterNode.NONE : cluster.snapshot().node();
    }

    ConfigObjects objectsOf(Pod pod) {
        return of(SourceKind.of(pod)).snapshot().objects();
    }

    Optional<RuntimeClass> runtimeClassOf(Pod pod) {
        return of(SourceKind.of(pod)).snapshot().policies().runtimeClassOf(pod);
    }

    /** Removes the Secrets that a workload or its manifest may have put in a message, before it goes into a view. */
    String redact(Pod pod, String text) {
        return objectsOf(pod).redact(pod.key().namespace(), text);
    }

    Stream<String> images() {
        return all().stream()
                .flatMap(source -> source.snapshot().workloads().stream())
                .flatMap(workload -> workload.template().spec().images());
    }
}
