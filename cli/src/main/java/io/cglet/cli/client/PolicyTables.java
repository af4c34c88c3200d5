package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.report.targets.PolicyView;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A ResourcePolicy in {@code get} and {@code describe}. */
final class PolicyTables {
    private static final int MOST_NAMED = 2;

    private PolicyTables() {}

    static Map<String, String> row(JsonNode item, boolean withNamespace, boolean wide) {
        JsonNode policy = item.path("object");
        Map<String, String> row = new LinkedHashMap<>();
        if (withNamespace) {
            row.put("NAMESPACE", policy.at("/metadata/namespace").asText());
        }
        row.put("NAME", policy.at("/metadata/name").asText());
        row.put("TARGET", item.path("target").asText());
        row.put("STATUS", policy.at("/status/conditions/0/reason").asText("Ready"));
        List<JsonNode> matched = policy.at("/status/targets")
                .valueStream()
                .filter(it -> !isIn(it, PolicyView.State.SKIPPED))
                .toList();
        row.put(
                "APPLIED",
                matched.stream()
                                .filter(it -> isIn(it, PolicyView.State.APPLIED) || isIn(it, PolicyView.State.STOPPED))
                                .count()
                        + "/" + matched.size());
        String names = matched.stream()
                .limit(MOST_NAMED)
                .map(it -> it.path("name").asText())
                .collect(Collectors.joining(","));
        row.put(
                "MATCHES",
                matched.isEmpty()
                        ? "-"
                        : names + (matched.size() > MOST_NAMED ? " + " + (matched.size() - MOST_NAMED) + " more" : ""));
        if (wide) {
            row.put("MESSAGE", policy.at("/status/conditions/0/message").asText("-"));
        }
        return row;
    }

    private static boolean isIn(JsonNode target, PolicyView.State state) {
        return target.path("state").asText().equals(state.toString());
    }

    static void describe(JsonNode item, List<JsonNode> events, Description out) {
        JsonNode policy = item.path("object");
        out.field(0, "Name", policy.at("/metadata/name").asText());
        out.field(0, "Namespace", policy.at("/metadata/namespace").asText());
        out.field(0, "Labels", Description.pairs(policy.at("/metadata/labels")));
        out.field(0, "Annotations", Description.pairs(policy.at("/metadata/annotations")));
        out.field(0, "Target", item.path("target").asText());
        out.field(0, "Requests", Description.pairs(policy.at("/spec/resources/requests")));
        out.field(0, "Limits", Description.pairs(policy.at("/spec/resources/limits")));
        out.line(0, "Matches:" + (policy.at("/status/targets").isEmpty() ? " <none>" : ""));
        for (JsonNode target : policy.at("/status/targets")) {
            out.line(1, target.path("name").asText() + ":");
            out.field(
                    2,
                    "State",
                    target.path("state").asText()
                            + (target.has("message")
                                    ? ": " + target.path("message").asText()
                                    : ""));
            out.field(2, "Cgroup", target.path("cgroup").asText());
            target.path("files")
                    .forEachEntry(
                            (file, text) -> out.field(2, file, text.asText().replace("\n", "; ")));
        }
        out.conditions(policy.at("/status/conditions"));
        out.events(events);
    }
}
