package io.cglet.agent.source.file;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** An applied object as version 1 of the format stored it: each replica of a workload as a pod. */
record AppliedVersion1(String kind, NamespacedName key, Stored contents) implements Supplier<AppliedObjects.Applied> {
    record Stored(List<Replica> pods, List<ConfigMap> configMaps, List<Secret> secrets, List<Policy> policies) {}

    /** {@code job} has the two fields of a Job's spec that were kept, under their own names. */
    record Replica(Pod pod, String origin, Optional<ObjectNode> job) {}

    @Override
    public AppliedObjects.Applied get() {
        List<Workload> workloads =
                contents.pods.stream().limit(1).map(this::workloadOf).toList();
        return new AppliedObjects.Applied(
                kind, key, new Contents(workloads, contents.configMaps, contents.secrets, contents.policies));
    }

    private Workload workloadOf(Replica first) {
        Workload.Kind type = Workload.Kind.named(kind).orElseThrow();
        ObjectNode definition = JsonNodeFactory.instance.objectNode();
        int replicas = contents.pods.size();
        if (type == Workload.Kind.JOB) {
            ObjectNode spec =
                    definition.putObject("spec").put("parallelism", replicas).put("completions", replicas);
            first.job.ifPresent(spec::setAll);
        } else if (type == Workload.Kind.DEPLOYMENT || type == Workload.Kind.STATEFUL_SET) {
            definition.putObject("spec").put("replicas", replicas);
        }
        if (type == Workload.Kind.STATEFUL_SET) {
            int start = Integer.parseUnsignedInt(
                    first.pod.key().name().substring(key.name().length() + 1));
            // That version started all replicas at once.
            definition
                    .withObject("/spec")
                    .put("podManagementPolicy", "Parallel")
                    .putObject("ordinals")
                    .put("start", start);
        }
        return new Workload(type, first.pod.withName(key.name()), definition, first.origin, 0);
    }
}
