package io.cglet.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Prints events batch by batch: as one table whose columns only widen, or as one document each. */
final class EventStream {
    private static final int GAP = 3;

    private final PrintStream out;
    private final Output output;
    private final boolean withNamespace;
    private final Map<String, Integer> widths = new HashMap<>();

    EventStream(PrintStream out, Output output, boolean withNamespace) {
        this.out = out;
        this.output = output;
        this.withNamespace = withNamespace;
    }

    /** False once nobody reads any more. */
    boolean print(List<JsonNode> events) throws IOException {
        if (output.isStructured()) {
            for (JsonNode event : events) {
                ByteArrayOutputStream document = new ByteArrayOutputStream();
                output.print(event, new PrintStream(document, true, UTF_8));
                String text = document.toString(UTF_8);
                // JSON values follow each other as they are, and YAML documents need a line between them.
                out.print(text.startsWith("{") ? text : "---\n" + text);
            }
        } else if (!events.isEmpty()) {
            printRows(events.stream()
                    .map(event -> EventsCommand.row(event, withNamespace))
                    .toList());
        }
        return !out.checkError();
    }

    private void printRows(List<Map<String, String>> rows) {
        boolean first = widths.isEmpty();
        rows.forEach(row -> row.forEach(
                (heading, cell) -> widths.merge(heading, Math.max(heading.length(), cell.length()), Math::max)));
        List<String> headings = List.copyOf(rows.get(0).keySet());
        if (first) {
            printRow(headings, headings);
        }
        rows.forEach(row -> printRow(headings, List.copyOf(row.values())));
    }

    private void printRow(List<String> headings, List<String> cells) {
        StringBuilder line = new StringBuilder();
        for (int i = 0; i < cells.size(); i++) {
            line.append(cells.get(i))
                    .append(" "
                            .repeat(widths.getOrDefault(headings.get(i), 0)
                                    - cells.get(i).length()
                                    + GAP));
        }
        out.println(Text.safe(line.toString()).stripTrailing());
    }
}
