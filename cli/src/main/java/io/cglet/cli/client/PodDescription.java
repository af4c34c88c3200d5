package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.PrintStream;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** One pod in the layout of {@code kubectl describe}. */
record PodDescription(PrintStream out) {
    private static final int VALUE_COLUMN = 20;

    void print(JsonNode pod, JsonNode summary, List<JsonNode> events) {
        field(0, "Name", pod.at("/metadata/name").asText());
        field(0, "Namespace", pod.at("/metadata/namespace").asText());
        field(0, "UID", pod.at("/metadata/uid").asText());
        field(0, "Source", summary.path("source").asText());
        field(0, "Generation", pod.at("/metadata/generation").asText());
        field(0, "Start Time", pod.at("/status/startTime").asText());
        field(0, "Labels", pairs(pod.at("/metadata/labels")));
        ObjectNode annotations = pod.at("/metadata/annotations").deepCopy();
        annotations.remove(List.of(PodAnnotations.SOURCE, "kubectl.kubernetes.io/last-applied-configuration"));
        field(0, "Annotations", pairs(annotations));
        field(0, "Phase", pod.at("/status/phase").asText());
        field(0, "Status", PodTables.status(summary));
        field(0, "Message", pod.at("/status/message").asText());
        field(0, "QoS Class", pod.at("/status/qosClass").asText());
        field(0, "Restart Policy", pod.at("/spec/restartPolicy").asText());
        field(0, "Cgroup", summary.path("cgroup").asText());
        containers("Init Containers", pod.at("/spec/initContainers"), pod.at("/status/initContainerStatuses"), summary);
        containers("Containers", pod.at("/spec/containers"), pod.at("/status/containerStatuses"), summary);
        out.println("Conditions:");
        for (JsonNode condition : pod.at("/status/conditions")) {
            String type = condition.path("type").asText();
            String status = condition.path("status").asText();
            line(1, String.format("%-27s%-7s%s", type, status, reasoned(condition)));
        }
        out.println("Events:" + (events.isEmpty() ? " <none>" : ""));
        if (!events.isEmpty()) {
            Table.of(EventsCommand.rows(events, false)).print(out);
        }
    }

    private void containers(String heading, JsonNode specs, JsonNode statuses, JsonNode summary) {
        if (!statuses.isEmpty()) {
            out.println(heading + ":");
        }
        for (JsonNode status : statuses) {
            String name = status.path("name").asText();
            line(1, name + ":");
            field(2, "PID", summary.path("pids").path(name).asText());
            state("State", status.path("state"));
            state("Last State", status.path("lastState"));
            field(2, "Ready", status.path("ready").asText());
            field(2, "Restart Count", status.path("restartCount").asText());
            for (JsonNode spec : specs) {
                if (spec.path("name").asText().equals(name)) {
                    spec(spec, status);
                }
            }
        }
    }

    private void spec(JsonNode spec, JsonNode status) {
        field(2, "Command", spec.path("command").toString());
        field(2, "Args", spec.path("args").toString());
        for (String side : List.of("Requests", "Limits")) {
            String asked = pairs(spec.path("resources").path(side.toLowerCase(Locale.ROOT)));
            String actual = pairs(status.path("resources").path(side.toLowerCase(Locale.ROOT)));
            boolean settled = asked.equals(actual) || !status.has("resources");
            field(2, side, settled ? asked : (actual.isEmpty() ? "none" : actual) + " (wanted: " + asked + ")");
        }
        for (String probe : List.of("Startup", "Liveness", "Readiness")) {
            field(2, probe, spec.path(probe.toLowerCase(Locale.ROOT) + "Probe").toString());
        }
        for (JsonNode variable : spec.path("env")) {
            String value = variable.has("valueFrom")
                    ? " from " + variable.path("valueFrom")
                    : "=" + variable.path("value").asText();
            field(2, "Env", variable.path("name").asText() + value);
        }
        spec.path("envFrom").forEach(source -> field(2, "Env From", source.toString()));
    }

    private void state(String label, JsonNode state) {
        if (state.has("running")) {
            field(2, label, "Running since " + state.at("/running/startedAt").asText());
        } else if (state.has("waiting")) {
            field(2, label, "Waiting: " + reasoned(state.path("waiting")));
        } else if (state.has("terminated")) {
            JsonNode end = state.path("terminated");
            String cause = end.path("reason").asText() + ", exit code "
                    + end.path("exitCode").asInt();
            String time = end.path("finishedAt").asText();
            field(2, label, "Terminated: " + cause + ", at " + time);
            field(3, "Message", end.path("message").asText().strip());
        }
    }

    private static String reasoned(JsonNode node) {
        return node.path("reason").asText()
                + (node.has("message") ? ": " + node.path("message").asText() : "");
    }

    private static String pairs(JsonNode map) {
        return map.properties().stream()
                .map(entry -> entry.getKey() + "=" + entry.getValue().asText())
                .sorted()
                .collect(Collectors.joining(", "));
    }

    /** Leaves out a field that has no value. */
    private void field(int depth, String label, String value) {
        if (!value.isEmpty()) {
            line(depth, label + ":" + " ".repeat(Math.max(1, VALUE_COLUMN - 2 * depth - label.length())) + value);
        }
    }

    private void line(int depth, String text) {
        out.println("  ".repeat(depth) + Text.safe(text).stripTrailing());
    }
}
