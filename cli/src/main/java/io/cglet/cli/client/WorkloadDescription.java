package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.Collectors;

/** A workload, a Service or a claim in the layout of {@code kubectl describe}. */
record WorkloadDescription(Description out) {
    void print(JsonNode item, List<JsonNode> events) {
        JsonNode object = item.path("object");
        JsonNode metadata = object.path("metadata");
        out.field(0, "Name", metadata.path("name").asText());
        out.field(0, "Namespace", metadata.path("namespace").asText());
        out.field(0, "Created", metadata.path("creationTimestamp").asText());
        out.field(0, "Labels", Description.pairs(metadata.path("labels")));
        out.field(0, "Annotations", Description.pairs(metadata.path("annotations")));
        section("Spec", object.path("spec"));
        for (JsonNode container : object.findPath("containers")) {
            out.line(1, "Container " + container.path("name").asText() + ":");
            out.field(2, "Image", container.path("image").asText());
            out.field(2, "Requests", Description.pairs(container.at("/resources/requests")));
            out.field(2, "Limits", Description.pairs(container.at("/resources/limits")));
        }
        section("Status", object.path("status"));
        out.field(
                0, "Pods", item.path("pods").valueStream().map(JsonNode::asText).collect(Collectors.joining(", ")));
        out.field(0, "Waits For", item.path("waitsFor").asText());
        out.conditions(object.at("/status/conditions"));
        out.events(events);
    }

    private void section(String heading, JsonNode fields) {
        out.line(0, heading + ":");
        fields.forEachEntry((name, value) -> {
            if (!List.of("template", "jobTemplate", "conditions").contains(name)) {
                out.field(1, name, value.isValueNode() ? value.asText() : value.toString());
            }
        });
    }
}
