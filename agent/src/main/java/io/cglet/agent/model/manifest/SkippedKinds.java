package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Says what will not happen because cglet skips an object, where that is more than a cluster's bookkeeping. */
final class SkippedKinds {
    private static final Map<String, String> CONSEQUENCES = Map.of(
            "NetworkPolicy",
            "no traffic of the pods that it selects is restricted",
            "Endpoints",
            "no Service sends traffic to its addresses",
            "EndpointSlice",
            "no Service sends traffic to its addresses",
            "Ingress",
            "no traffic is routed by its rules",
            "HorizontalPodAutoscaler",
            "its workload keeps the replicas in its manifest",
            "VerticalPodAutoscaler",
            "its workload keeps the resources in its manifest");

    private static final int SEARCH_DEPTH = 6;

    private SkippedKinds() {}

    static void warn(String kind, Field object) {
        Optional.ofNullable(CONSEQUENCES.get(kind))
                .or(() -> Optional.of("its containers will not run")
                        .filter(any -> holdsContainers(object.get("spec"), SEARCH_DEPTH)))
                .ifPresent(
                        consequence -> object.get("kind").warn("cglet skips this " + kind + ", so " + consequence, ""));
    }

    private static boolean holdsContainers(Field field, int depth) {
        return field.get("containers").isList()
                || (depth > 0
                        && Stream.concat(field.entries().stream(), field.items().stream())
                                .anyMatch(part -> holdsContainers(part, depth - 1)));
    }
}
