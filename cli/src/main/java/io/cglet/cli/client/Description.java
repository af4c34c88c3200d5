package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.PrintStream;
import java.util.List;
import java.util.stream.Collectors;

/** Writes the lines of {@code describe} in kubectl's layout. */
record Description(PrintStream out) {
    private static final int VALUE_COLUMN = 20;

    /** Leaves out a field that has no value. */
    void field(int depth, String label, String value) {
        if (!value.isEmpty()) {
            line(depth, label + ":" + " ".repeat(Math.max(1, VALUE_COLUMN - 2 * depth - label.length())) + value);
        }
    }

    void line(int depth, String text) {
        out.println("  ".repeat(depth) + Text.safe(text).stripTrailing());
    }

    void conditions(JsonNode conditions) {
        out.println("Conditions:" + (conditions.isEmpty() ? " <none>" : ""));
        for (JsonNode condition : conditions) {
            line(
                    1,
                    String.format(
                            "%-27s%-6s %s",
                            condition.path("type").asText(),
                            condition.path("status").asText(),
                            reasoned(condition)));
        }
    }

    void events(List<JsonNode> events) {
        out.println("Events:" + (events.isEmpty() ? " <none>" : ""));
        if (!events.isEmpty()) {
            Table.of(EventsCommand.rows(events, false)).print(out);
        }
    }

    static String reasoned(JsonNode node) {
        return node.path("reason").asText()
                + (node.has("message") ? ": " + node.path("message").asText() : "");
    }

    static String pairs(JsonNode map) {
        return map.properties().stream()
                .map(entry -> entry.getKey() + "=" + entry.getValue().asText())
                .sorted()
                .collect(Collectors.joining(", "));
    }
}
