package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Prints events batch by batch: as one table whose columns only widen, or as one document each. */
final class EventStream {

    private final PrintStream out;
    private final Output output;
    private final boolean withNamespace;
    private @Nullable Table table;

    EventStream(PrintStream out, Output output, boolean withNamespace) {
        this.out = out;
        this.output = output;
        this.withNamespace = withNamespace;
    }

    /** False once nobody reads any more. */
    boolean print(List<JsonNode> events) throws IOException {
        if (output.isStructured()) {
            for (JsonNode event : events) {
                output.printNext(event, out);
            }
        } else if (!events.isEmpty()) {
            List<Map<String, String>> rows = EventsCommand.rows(events, withNamespace);
            table = table == null ? Table.of(rows) : table.addAll(rows);
            table.print(out);
        }
        return !out.checkError();
    }
}
