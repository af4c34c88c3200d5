package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PodAnnotations;
import java.util.List;
import java.util.Locale;

/** One pod in the layout of {@code kubectl describe}. */
record PodDescription(Description out) {

    void print(JsonNode pod, JsonNode summary, List<JsonNode> events) {
        out.field(0, "Name", pod.at("/metadata/name").asText());
        out.field(0, "Namespace", pod.at("/metadata/namespace").asText());
        out.field(0, "UID", pod.at("/metadata/uid").asText());
        out.field(0, "Source", summary.path("source").asText());
        pod.at("/metadata/ownerReferences")
                .forEach(owner -> out.field(
                        0,
                        "Controlled By",
                        owner.path("kind").asText() + "/" + owner.path("name").asText()));
        out.field(0, "Generation", pod.at("/metadata/generation").asText());
        out.field(0, "Start Time", pod.at("/status/startTime").asText());
        out.field(0, "Labels", Description.pairs(pod.at("/metadata/labels")));
        ObjectNode annotations = pod.at("/metadata/annotations").deepCopy();
        annotations.remove(List.of(PodAnnotations.SOURCE, "kubectl.kubernetes.io/last-applied-configuration"));
        out.field(0, "Annotations", Description.pairs(annotations));
        out.field(0, "Phase", pod.at("/status/phase").asText());
        out.field(0, "Status", PodTables.status(summary));
        out.field(0, "Message", pod.at("/status/message").asText());
        out.field(0, "QoS Class", pod.at("/status/qosClass").asText());
        out.field(0, "Restart Policy", pod.at("/spec/restartPolicy").asText());
        out.field(0, "Cgroup", summary.path("cgroup").asText());
        containers("Init Containers", pod.at("/spec/initContainers"), pod.at("/status/initContainerStatuses"), summary);
        containers("Containers", pod.at("/spec/containers"), pod.at("/status/containerStatuses"), summary);
        containers(
                "Ephemeral Containers",
                pod.at("/spec/ephemeralContainers"),
                pod.at("/status/ephemeralContainerStatuses"),
                summary);
        out.conditions(pod.at("/status/conditions"));
        out.events(events);
    }

    private void containers(String heading, JsonNode specs, JsonNode statuses, JsonNode summary) {
        if (!statuses.isEmpty()) {
            out.line(0, heading + ":");
        }
        for (JsonNode status : statuses) {
            String name = status.path("name").asText();
            out.line(1, name + ":");
            out.field(2, "PID", summary.path("pids").path(name).asText());
            state("State", status.path("state"));
            state("Last State", status.path("lastState"));
            out.field(2, "Ready", status.path("ready").asText());
            out.field(2, "Restart Count", status.path("restartCount").asText());
            for (JsonNode spec : specs) {
                if (spec.path("name").asText().equals(name)) {
                    spec(spec, status);
                }
            }
            for (JsonNode resource : status.path("allocatedResourcesStatus")) {
                resource.path("resources")
                        .forEach(it -> out.field(
                                2,
                                "Device",
                                resource.path("name").asText() + " "
                                        + it.path("resourceID").asText() + ": "
                                        + it.path("health").asText()
                                        + (it.has("message")
                                                ? ", " + it.path("message").asText()
                                                : "")));
            }
        }
    }

    private void spec(JsonNode spec, JsonNode status) {
        out.field(2, "Command", spec.path("command").toString());
        out.field(2, "Args", spec.path("args").toString());
        for (String side : List.of("Requests", "Limits")) {
            String asked = Description.pairs(spec.path("resources").path(side.toLowerCase(Locale.ROOT)));
            String actual = Description.pairs(status.path("resources").path(side.toLowerCase(Locale.ROOT)));
            boolean settled = asked.equals(actual) || !status.has("resources");
            out.field(2, side, settled ? asked : (actual.isEmpty() ? "none" : actual) + " (wanted: " + asked + ")");
        }
        for (String probe : List.of("Startup", "Liveness", "Readiness")) {
            out.field(
                    2,
                    probe,
                    spec.path(probe.toLowerCase(Locale.ROOT) + "Probe").toString());
        }
        for (JsonNode variable : spec.path("env")) {
            String value = variable.has("valueFrom")
                    ? " from " + variable.path("valueFrom")
                    : "=" + variable.path("value").asText();
            out.field(2, "Env", variable.path("name").asText() + value);
        }
        spec.path("envFrom").forEach(source -> out.field(2, "Env From", source.toString()));
    }

    private void state(String label, JsonNode state) {
        if (state.has("running")) {
            out.field(
                    2, label, "Running since " + state.at("/running/startedAt").asText());
        } else if (state.has("waiting")) {
            out.field(2, label, "Waiting: " + Description.reasoned(state.path("waiting")));
        } else if (state.has("terminated")) {
            JsonNode end = state.path("terminated");
            String cause = end.path("reason").asText() + ", exit code "
                    + end.path("exitCode").asInt();
            String time = end.path("finishedAt").asText();
            out.field(2, label, "Terminated: " + cause + ", at " + time);
            out.field(3, "Message", end.path("message").asText().strip());
        }
    }
}
