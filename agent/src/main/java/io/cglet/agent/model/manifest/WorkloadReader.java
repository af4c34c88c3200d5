package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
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
        Field holder = kind == Workload.Kind.CRON_JOB ? object.get("spec", "jobTemplate") : object;
        Field spec = holder.get("spec");
        Field template = kind == Workload.Kind.POD ? object : spec.get("template");
        Field podSpec = template.get("spec");
        if (kind != Workload.Kind.POD && template.isMapping()) {
            checkController(kind, object, holder);
        }
        MetadataRules.podAnnotations(template.get("metadata"));
        Set<String> claimed = new LinkedHashSet<>();
        for (Field claim : spec.get("volumeClaimTemplates").items()) {
            claimed.add(claim.get("metadata", "name").text());
        }
        PodRules.check(podSpec, allHostPods, claimed);
        // A pod that was read back from a cluster may have been debugged there.
        Field ephemeral = podSpec.get("ephemeralContainers");
        if (!ephemeral.items().isEmpty() && object.get("metadata", "uid").isPresent()) {
            ephemeral.warn("are left out, since they were added to the pod that this was saved from", "remove them");
        } else if (!ephemeral.items().isEmpty()) {
            ephemeral.error(
                    "cannot be set in a manifest", "remove it, and add one to the running pod with cglet debug");
        }
        count(object, podSpec, mostPods(kind, spec));
        if (object.errorCount() > errorsBefore || pods > MAX_PODS || containers > MAX_CONTAINERS) {
            return Optional.empty();
        }
        Pod pod = pod(name, object.get("metadata", "namespace").text(), template);
        ResourceRules.consistency(podSpec, pod.spec());
        if (object.errorCount() > errorsBefore) {
            return Optional.empty();
        }
        warnOfIdleBurst(template.get("metadata", "annotations", PodAnnotations.CPU_BURST), pod.spec());
        return Optional.of(new Workload(kind, pod, definition(kind, object), file, object.line()));
    }

    private static void checkController(Workload.Kind kind, Field object, Field holder) {
        ControllerRules.checkTemplate(holder);
        if (kind == Workload.Kind.CRON_JOB) {
            JobRules.checkCronJob(object.get("spec"));
        }
        if (kind.isBatch()) {
            JobRules.checkJob(holder.get("spec"));
        } else {
            ControllerRules.check(kind, holder.get("spec"));
        }
    }

    private JsonNode definition(Workload.Kind kind, Field object) {
        ObjectNode definition = JsonNodeFactory.instance.objectNode();
        if (kind != Workload.Kind.POD) {
            definition.setAll(((ObjectNode) schema.toJson(object, kind.toString())).retain("metadata", "spec"));
            definition.withObjectProperty("metadata").retain("labels", "annotations");
            definition
                    .withObject(kind == Workload.Kind.CRON_JOB ? "/spec/jobTemplate/spec" : "/spec")
                    .remove("template");
        }
        return definition;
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

    private static long mostPods(Workload.Kind kind, Field spec) {
        long stated =
                spec.get(kind.isBatch() ? "parallelism" : "replicas").integer().orElse(1);
        return Math.min(stated, spec.get("completions").integer().orElse(Integer.MAX_VALUE));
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
        if (template.get("metadata", "uid").isPresent()) {
            // In a pod that was read back from a cluster, this is where the scheduler once put it.
            document.withObjectProperty("spec").remove("nodeName");
        }
        return Pod.of(document).withEphemeralContainers(List.of());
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
