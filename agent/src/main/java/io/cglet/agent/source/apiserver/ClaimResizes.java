package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.cgroupfs.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Reads from a claim whether a node is to expand its volume, and writes to its status how that went. */
record ClaimResizes(Api api, Clock clock) {
    private static final List<String> CONDITIONS =
            List.of("Resizing", "FileSystemResizePending", "ControllerResizeError", "NodeResizeError");

    private static String pathOf(NamespacedName claim) {
        return Api.path("persistentvolumeclaims", claim.namespace(), claim.name());
    }

    CompletableFuture<ClusterStorage.ClaimSize> sizeOf(NamespacedName claim, String volume) {
        // In this order, since the controller makes the claim pending only after it has raised the volume's size.
        return api.read(pathOf(claim))
                .thenCompose(object -> api.read("/api/v1/persistentvolumes/" + Api.escape(volume))
                        .thenApply(grown -> {
                            String state = object.at("/status/allocatedResourceStatuses/storage")
                                    .asText();
                            boolean isPending = state.isEmpty()
                                    ? object.at("/status/conditions")
                                            .findValuesAsText("type")
                                            .contains("FileSystemResizePending")
                                    : List.of("NodeResizePending", "NodeResizeInProgress")
                                            .contains(state);
                            boolean isForEachNode = state.isEmpty()
                                    && object.at("/spec/accessModes")
                                            .valueStream()
                                            .anyMatch(it -> it.asText().equals("ReadWriteMany"))
                                    && !object.at("/metadata/annotations")
                                            .has("volume.kubernetes.io/node-expansion-not-required");
                            return new ClusterStorage.ClaimSize(
                                    Quantity.parse(grown.at("/spec/capacity/storage")
                                                    .asText("0"))
                                            .value(),
                                    isPending,
                                    isForEachNode);
                        }));
    }

    CompletableFuture<Void> report(NamespacedName claim, ClusterStorage.Expansion state, long bytes, String message) {
        return api.read(pathOf(claim))
                .thenCompose(object -> {
                    JsonNode allocated = object.at("/status/allocatedResources/storage");
                    if (allocated.isTextual()
                            && Quantity.parse(allocated.asText()).value() > bytes) {
                        // The controller has gone on to a larger size, and the status is about that.
                        return CompletableFuture.completedFuture(object);
                    }
                    ObjectNode patch = JsonNodeFactory.instance.objectNode();
                    patch.putObject("metadata").set("resourceVersion", object.at("/metadata/resourceVersion"));
                    fill(patch.putObject("status"), state, bytes, message);
                    if (!object.path("status").has("allocatedResourceStatuses")) {
                        // A resizer from before Kubernetes 1.32 would never clear it.
                        patch.withObjectProperty("status").remove("allocatedResourceStatuses");
                    }
                    return api.send("PATCH", pathOf(claim) + "/status", Optional.of(patch), Api.TIMEOUT);
                })
                .thenRun(() -> {});
    }

    private void fill(ObjectNode status, ClusterStorage.Expansion state, long bytes, String message) {
        if (state == ClusterStorage.Expansion.DONE) {
            status.putObject("capacity").put("storage", Quantity.ofBytes(bytes).toString());
            status.putNull("allocatedResourceStatuses");
            CONDITIONS.forEach(type -> status.withArrayProperty("conditions")
                    .addObject()
                    .put("type", type)
                    .put("$patch", "delete"));
            return;
        }
        status.putObject("allocatedResourceStatuses")
                .put(
                        "storage",
                        state == ClusterStorage.Expansion.INFEASIBLE ? "NodeResizeInfeasible" : "NodeResizeInProgress");
        if (state != ClusterStorage.Expansion.IN_PROGRESS) {
            status.putArray("conditions")
                    .addObject()
                    .put("type", "NodeResizeError")
                    .put("status", "True")
                    .put("lastTransitionTime", ApiTime.format(clock.now()))
                    .put("message", message);
        }
    }
}
