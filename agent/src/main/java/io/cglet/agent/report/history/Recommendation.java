package io.cglet.agent.report.history;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Workload.Owner;
import io.cglet.agent.policy.resources.Amounts;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Requests and limits for a pod, or for the template that its replicas share. */
public record Recommendation(String namespace, String kind, String name, List<Advice> containers) {
    /** The history that a container needs, unless a user says otherwise. */
    public static final Duration USUAL_LEAST = Duration.ofMinutes(30);

    /** Zero means none. */
    public record Sizes(Amounts requests, Amounts limits) {}

    /**
     * What one container should have.
     *
     * @param measured for how long its longest-lived replica was measured
     * @param proposed empty if there is too little data
     * @param evidence how each figure came about
     * @param warnings what no request or limit can mend
     */
    public record Advice(
            String container,
            boolean init,
            Duration measured,
            Sizes current,
            Optional<Sizes> proposed,
            List<String> evidence,
            List<String> warnings) {}

    private record Workload(String namespace, String kind, String name) {}

    /** A container not seen for this long while its pod was has been removed from it, or has done its work. */
    private static final Duration STALE = Duration.ofMinutes(15);

    /** One for each workload, sorted. Less than {@code least} of a container's usage is too little to go by. */
    public static List<Recommendation> of(List<History.Past> pasts, Duration least) {
        Map<Workload, List<History.Past>> workloads = pasts.stream()
                .filter(past -> past.latest().isPresent())
                .collect(Collectors.groupingBy(past -> workloadOf(past.latest().orElseThrow())));
        return workloads.entrySet().stream()
                .map(it -> new Recommendation(
                        it.getKey().namespace(), it.getKey().kind(), it.getKey().name(), advise(it.getValue(), least)))
                .sorted(Comparator.comparing(Recommendation::namespace)
                        .thenComparing(Recommendation::name)
                        .thenComparing(Recommendation::kind))
                .toList();
    }

    private static Workload workloadOf(Series series) {
        String namespace = series.pod().namespace();
        return series.owner()
                .map(owner -> new Workload(namespace, owner.kind(), owner.name()))
                .orElse(new Workload(namespace, "Pod", series.pod().name()));
    }

    /** Whether it is for this pod, whose owner is the controller that made it on this node. */
    public boolean isFor(Pod pod, Optional<Owner> owner) {
        return namespace.equals(pod.key().namespace())
                && owner.or(() -> Watched.controllerOf(pod))
                        .map(it -> it.kind().equals(kind) && it.name().equals(name))
                        .orElse(kind.equals("Pod") && name.equals(pod.key().name()));
    }

    private static List<Advice> advise(List<History.Past> pasts, Duration least) {
        long newest = lastSeen(pasts);
        return pasts.stream()
                .collect(Collectors.groupingBy(past -> past.id().container(), TreeMap::new, Collectors.toList()))
                .values()
                .stream()
                .filter(replicas -> lastSeen(replicas) >= newest - STALE.toSeconds())
                .map(replicas -> new Sizing(replicas, least).advice())
                .toList();
    }

    private static long lastSeen(List<History.Past> pasts) {
        return pasts.stream()
                .flatMap(past -> past.samples().stream())
                .mapToLong(Sample::end)
                .max()
                .orElse(0);
    }

    /** A strategic merge patch that holds what is to change; empty if nothing is. */
    public Optional<ObjectNode> patch() {
        if (kind.equals(ResourcePolicy.KIND)) {
            return Optional.empty(); // it has one set of resources for all its targets, and sizes each by itself
        }
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        for (Advice advice : containers) {
            advice.proposed().filter(sizes -> !sizes.equals(advice.current())).ifPresent(sizes -> {
                ObjectNode resources = patch.withObject(kind.equals("Pod") ? "/spec" : "/spec/template/spec")
                        .withArrayProperty(advice.init() ? "initContainers" : "containers")
                        .addObject()
                        .put("name", advice.container())
                        .putObject("resources");
                putChanges(resources, "requests", advice.current().requests(), sizes.requests());
                putChanges(resources, "limits", advice.current().limits(), sizes.limits());
            });
        }
        return patch.isEmpty() ? Optional.empty() : Optional.of(patch);
    }

    private static void putChanges(ObjectNode resources, String field, Amounts from, Amounts to) {
        if (to.cpuMillis() != from.cpuMillis()) {
            resources
                    .withObjectProperty(field)
                    .put(
                            ResourceRequirements.CPU,
                            Quantity.ofMillis(to.cpuMillis()).toString());
        }
        if (to.memoryBytes() != from.memoryBytes()) {
            resources
                    .withObjectProperty(field)
                    .put(
                            ResourceRequirements.MEMORY,
                            Quantity.ofBytes(to.memoryBytes()).toString());
        }
    }
}
