package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.time.Moment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** The part of a pod's status that is the node's to write, and the patch that writes it and leaves the rest. */
final class PodStatuses {
    private static final List<String> FIELDS = List.of(
            "phase",
            "reason",
            "message",
            "hostIP",
            "hostIPs",
            "podIP",
            "podIPs",
            "startTime",
            "observedGeneration",
            "allocatedResources",
            "resources",
            "initContainerStatuses",
            "containerStatuses",
            "ephemeralContainerStatuses");
    private static final List<String> CONDITIONS = List.of(
            "PodReadyToStartContainers",
            "Initialized",
            "Ready",
            "ContainersReady",
            "PodResizePending",
            "PodResizeInProgress",
            "AllContainersRestarting");
    private static final String GENERATION = "observedGeneration";
    private static final String DISRUPTION = "DisruptionTarget";

    private PodStatuses() {}

    /** Conditions are by type. What the API server drops unless a feature gate is on is left out. */
    static ObjectNode owned(JsonNode status) {
        ObjectNode owned = JsonNodeFactory.instance.objectNode();
        FIELDS.stream()
                .filter(status::has)
                .forEach(field -> owned.set(field, status.get(field).deepCopy()));
        owned.findParents("stopSignal").forEach(container -> ((ObjectNode) container).remove("stopSignal"));
        ObjectNode conditions = owned.putObject("conditions");
        for (JsonNode condition : status.path("conditions")) {
            String type = condition.path("type").asText();
            boolean ownDisruption =
                    type.equals(DISRUPTION) && condition.path("reason").asText().equals("TerminationByKubelet");
            if (CONDITIONS.contains(type) || ownDisruption) {
                conditions.set(
                        type,
                        condition
                                .<ObjectNode>deepCopy()
                                .retain("type", "status", "reason", "message", "lastTransitionTime", GENERATION));
            }
        }
        return owned;
    }

    /** {@code known} is the pod as the API server has it, where others set the conditions of readiness gates. */
    static ObjectNode wanted(PodView view, PodJson.Node node, JsonNode known) {
        ObjectNode status = owned(PodJson.of(view, node).path("status"));
        ObjectNode conditions = status.withObjectProperty("conditions");
        if (!PodPhases.isFinished(view.state())) {
            conditions.remove(DISRUPTION);
        }
        if (view.endIsDelayed() && PodPhases.isFinished(view.state()) && !BoundPod.isFinished(known)) {
            status.put("phase", known.at("/status/phase").asText("Pending"));
        }
        List<String> gates = view.state().pod().spec().readinessGates();
        if (!gates.isEmpty()
                && conditions.at("/ContainersReady/status").asText().equals("True")) {
            conditions.set("Ready", gatedReady(gates, known, view.at()));
        }
        if (!status.has("resources") && known.path("status").has("resources")) {
            status.set("resources", known.at("/status/resources")); // a resize is under way
        }
        if (MirrorPods.isMirror(known)) {
            status.remove("ephemeralContainerStatuses");
        }
        putGeneration(
                status, known.at(hasObserved(view.state(), known) ? "/metadata/generation" : "/status/" + GENERATION));
        return status;
    }

    /** The loop may not have this version yet, or may have been kept from it by an edit that cglet cannot read. */
    private static boolean hasObserved(PodState pod, JsonNode known) {
        long generation = known.at("/metadata/generation").asLong();
        if (MirrorPods.isMirror(known)
                || generation <= Math.max(1, known.at("/status/" + GENERATION).asLong())) {
            return true;
        }
        return known.path("metadata").has("deletionTimestamp")
                ? PodPhases.isWindingDown(pod)
                : BoundPod.of((ObjectNode) known, Map.of())
                        .pod()
                        .filter(pod.desiredPod()::hasSpecOf)
                        .isPresent();
    }

    /** The API server's generation, in place of the node's own count. */
    private static void putGeneration(ObjectNode status, JsonNode generation) {
        for (JsonNode holder : Stream.concat(
                        Stream.of(status), status.path("conditions").valueStream())
                .toList()) {
            if (generation.isNumber()) {
                ((ObjectNode) holder).set(GENERATION, generation);
            } else {
                ((ObjectNode) holder).remove(GENERATION);
            }
        }
    }

    private static ObjectNode gatedReady(List<String> gates, JsonNode known, Moment now) {
        Map<String, JsonNode> conditions = new HashMap<>();
        known.at("/status/conditions")
                .forEach(it -> conditions.put(it.path("type").asText(), it));
        Function<String, JsonNode> condition = type -> conditions.getOrDefault(type, MissingNode.getInstance());
        List<String> closed = gates.stream()
                .filter(gate -> !condition.apply(gate).path("status").asText().equals("True"))
                .toList();
        ObjectNode ready = JsonNodeFactory.instance
                .objectNode()
                .put("type", "Ready")
                .put("status", closed.isEmpty() ? "True" : "False");
        if (!closed.isEmpty()) {
            ready.put("reason", "ReadinessGatesNotReady")
                    .put("message", "these readiness gates are not True: " + String.join(", ", closed));
        }
        JsonNode before = condition.apply("Ready");
        return ready.put(
                "lastTransitionTime",
                before.path("status").equals(ready.path("status"))
                        ? before.path("lastTransitionTime").asText()
                        : ApiTime.format(now));
    }

    /** For a pod that stops with the machine: Services are to drop it, and all else stays as it is. */
    static ObjectNode shuttingDown(JsonNode known, Moment now) {
        ObjectNode status = owned(known.path("status"));
        for (String type : List.of("Ready", "ContainersReady")) {
            if (status.path("conditions").get(type) instanceof ObjectNode condition
                    && condition.path("status").asText().equals("True")) {
                condition
                        .put("status", "False")
                        .put("reason", "NodeShutdown")
                        .put("message", "the node is shutting down")
                        .put("lastTransitionTime", ApiTime.format(now));
            }
        }
        return status;
    }

    /** For a pod that the node never took. */
    static ObjectNode failed(JsonNode known, Optional<StatusReason> why) {
        ObjectNode status = owned(known.path("status")).put("phase", "Failed");
        why.ifPresent(it -> status.put("reason", it.reason()).put("message", "Pod was rejected: " + it.message()));
        putGeneration(status, known.at("/metadata/generation"));
        return status;
    }

    /** The UID keeps it from a successor of the same name. */
    static ObjectNode patch(ObjectNode wanted, JsonNode known) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        patch.putObject("metadata").set("uid", known.at("/metadata/uid"));
        ObjectNode status = patch.putObject("status");
        FIELDS.forEach(
                field -> status.set(field, wanted.has(field) ? wanted.get(field).deepCopy() : null));
        Stream.of("hostIPs", "podIPs")
                .filter(wanted::has)
                .forEach(list -> status.withArrayProperty(list).addObject().put("$patch", "replace"));
        ArrayNode conditions = status.putArray("conditions");
        wanted.path("conditions")
                .forEach(it -> conditions
                        .addObject()
                        .putNull("reason")
                        .putNull("message")
                        .setAll((ObjectNode) it));
        CONDITIONS.stream()
                .filter(type -> !wanted.path("conditions").has(type))
                .forEach(type -> conditions.addObject().put("type", type).put("$patch", "delete"));
        // A pod that names its node has passed no scheduler.
        if (!known.at("/status/conditions").findValuesAsText("type").contains("PodScheduled")) {
            conditions
                    .addObject()
                    .put("type", "PodScheduled")
                    .put("status", "True")
                    .set("lastTransitionTime", known.at("/metadata/creationTimestamp"));
        }
        return patch;
    }
}
