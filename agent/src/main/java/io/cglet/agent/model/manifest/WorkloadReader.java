package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Schema;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Checks the objects of one file that hold pods, and turns them into {@link Workload}s. */
final class WorkloadReader {
    private static final int MAX_PODS = 10_000;
    private static final int MAX_CONTAINERS = 20_000;

    private final String file;
    private final Schema schema;
    private final boolean allHostPods;
    private long pods;
    private long containers;

    WorkloadReader(String file, Schema schema, boolean allHostPods) {
        this.file = file;
        this.schema = schema;
        this.allHostPods = allHostPods;
    }

    /** Empty if the file's errors have risen above {@code errorsBefore}. */
    Optional<Workload> read(Workload.Kind kind, Field object, String name, int errorsBefore) {
        Field spec = object.get("spec");
        Field template = kind == Workload.Kind.POD ? object : spec.get("template");
        Field podSpec = template.get("spec");
        if (kind != Workload.Kind.POD) {
            ControllerRules.check(kind, object);
        }
        MetadataRules.podAnnotations(template.get("metadata"));
        Set<String> claimed = new LinkedHashSet<>();
        for (Field claim : spec.get("volumeClaimTemplates").items()) {
            claimed.add(claim.get("metadata", "name").text());
        }
        PodRules.check(podSpec, allHostPods, claimed);
        // A pod that was read back from a cluster may have been debugged there.
        if (!object.get("metadata", "uid").isPresent()
                && !podSpec.get("ephemeralContainers").items().isEmpty()) {
            podSpec.get("ephemeralContainers").error("cannot be set in a manifest", "remove it");
        }
        long replicas = replicas(kind, spec);
        count(object, podSpec, replicas);
        if (object.errorCount() > errorsBefore || pods > MAX_PODS || containers > MAX_CONTAINERS) {
            return Optional.empty();
        }
        Pod pod = pod(name, object.get("metadata", "namespace").text(), template);
        ResourceRules.consistency(podSpec, pod.spec());
        if (object.errorCount() > errorsBefore) {
            return Optional.empty();
        }
        warnOfIdleBurst(template.get("metadata", "annotations", PodAnnotations.CPU_BURST), pod.spec());
        int firstOrdinal = (int) spec.get("ordinals", "start").integer().orElse(0);
        return Optional.of(new Workload(
                kind,
                (int) replicas,
                firstOrdinal,
                pod,
                kind == Workload.Kind.JOB ? Optional.of(jobLimits(spec)) : Optional.empty(),
                file,
                object.line()));
    }

    private void count(Field object, Field podSpec, long replicas) {
        boolean within = pods <= MAX_PODS && containers <= MAX_CONTAINERS;
        pods += Math.max(1, replicas);
        containers += podSpec.get("containers").items().size()
                + podSpec.get("initContainers").items().size();
        if (within && pods > MAX_PODS) {
            Field stated = object.get("spec", "replicas");
            (stated.isPresent() ? stated : object)
                    .error("the file exceeds the limit of " + MAX_PODS + " pods, replicas included", "");
        } else if (within && containers > MAX_CONTAINERS) {
            object.error("the file exceeds the limit of " + MAX_CONTAINERS + " containers", "split it");
        }
    }

    private static long replicas(Workload.Kind kind, Field spec) {
        if (kind != Workload.Kind.JOB) {
            return Math.min(spec.get("replicas").integer().orElse(1), Integer.MAX_VALUE);
        }
        long parallelism = Math.min(spec.get("parallelism").integer().orElse(1), Integer.MAX_VALUE);
        long completions = spec.get("completions").integer().orElse(parallelism);
        if (spec.get("suspend").isTrue()) {
            return 0;
        }
        if (completions > parallelism) {
            spec.get("completions")
                    .warn(
                            "cglet runs only " + parallelism + " of these pods, and starts no more when they finish",
                            "raise parallelism to run them all");
        }
        return Math.min(parallelism, completions);
    }

    private static Workload.JobLimits jobLimits(Field spec) {
        long backoffLimit = spec.get("backoffLimit")
                .integer()
                .orElse(spec.get("backoffLimitPerIndex").isPresent() ? Integer.MAX_VALUE : 6);
        OptionalLong deadline = spec.get("activeDeadlineSeconds").integer();
        return new Workload.JobLimits(
                (int) backoffLimit,
                deadline.isPresent() ? OptionalLong.of(Math.min(deadline.getAsLong(), Integer.MAX_VALUE)) : deadline);
    }

    /** What a server adds, such as the UID and the status, is left behind. */
    private Pod pod(String name, String namespace, Field template) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        ObjectNode metadata = document.putObject("metadata").put("name", name).put("namespace", namespace);
        for (String section : List.of("labels", "annotations")) {
            if (template.get("metadata", section).isPresent()) {
                metadata.set(section, schema.toJson(template.get("metadata", section), "map<string>"));
            }
        }
        document.set("spec", schema.toJson(template.get("spec"), "PodSpec"));
        return Pod.of(document);
    }

    private static void warnOfIdleBurst(Field annotation, PodSpec spec) {
        if (annotation.isPresent()
                && spec.resources().limit(ResourceRequirements.CPU).signum() == 0
                && spec.containerLimits()
                                .getOrDefault(ResourceRequirements.CPU, Quantity.ZERO)
                                .signum()
                        == 0) {
            annotation.warn("has no effect, since no container has a CPU limit", "");
        }
    }
}
