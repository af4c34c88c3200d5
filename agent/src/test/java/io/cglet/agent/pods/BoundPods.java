package io.cglet.agent.pods;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/** Pods as a cluster's source gives them, with no API server behind them. */
final class BoundPods {
    private BoundPods() {}

    static Pod pod(String name, String spec) {
        return Pod.of((ObjectNode) Io.get(() -> new YAMLMapper()
                .readTree("{metadata: {name: %s, uid: %s}, spec: {runtimeClassName: host, %s}}"
                        .formatted(name, new UUID(1, name.hashCode()), spec))));
    }

    /** Makes these all that the cluster has bound to the node. */
    static void offer(TestNode node, ClusterNode object, List<Pod> pods) {
        Map<String, Grants> grants =
                pods.stream().collect(Collectors.toMap(it -> it.clusterUid().orElseThrow(), it -> Grants.NONE));
        node.reload("cglet: {allowHostPods: true}");
        node.publish(new SourceSnapshot(
                SourceKind.API_SERVER,
                pods.stream().map(it -> Workload.of(it, SourceSnapshot.CLUSTER)).toList(),
                new SourceSnapshot.Undecided(Set.of(), Set.of(), grants.keySet()),
                Map.of(),
                Set.of(),
                new ConfigObjects(Map.of(), Map.of(), grants),
                Policies.NONE,
                DeclaredStorage.NONE,
                object));
    }
}
