package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Prints each object of a listing when it is new or has changed, and a row once more when its object has gone. */
final class ObjectStream {
    private final PrintStream out;
    private final Output output;
    private final Function<JsonNode, Map<String, String>> rowOf;
    private Map<String, JsonNode> last = Map.of();
    private @Nullable Table table;

    ObjectStream(PrintStream out, Output output, Function<JsonNode, Map<String, String>> rowOf) {
        this.out = out;
        this.output = output;
        this.rowOf = rowOf;
    }

    /** False once nobody reads any more. */
    boolean print(List<JsonNode> items) throws IOException {
        Map<String, JsonNode> now = new LinkedHashMap<>();
        items.forEach(item -> now.put(identity(item.at("/object/metadata")), item));
        List<Map<String, String>> rows = new ArrayList<>();
        last.forEach((identity, item) -> {
            if (!now.containsKey(identity) && !output.isStructured()) {
                Map<String, String> row = rowOf.apply(item);
                row.put(row.containsKey("STATUS") ? "STATUS" : "AGE", "Deleted");
                rows.add(row);
            }
        });
        for (Map.Entry<String, JsonNode> item : now.entrySet()) {
            JsonNode object = item.getValue().path("object");
            JsonNode before = last.get(item.getKey());
            if (before != null && before.path("object").equals(object)) {
                continue;
            }
            if (output.isStructured()) {
                output.printNext(object, out);
            } else {
                rows.add(rowOf.apply(item.getValue()));
            }
        }
        last = now;
        if (!rows.isEmpty()) {
            table = table == null ? Table.of(rows) : table.addAll(rows);
            table.print(out);
        }
        return !out.checkError();
    }

    private static String identity(JsonNode metadata) {
        return metadata.path("namespace") + "/" + metadata.path("name") + "/" + metadata.path("uid");
    }
}
