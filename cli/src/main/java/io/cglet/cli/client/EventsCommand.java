package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.control.Operation;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code cglet events}. */
@Command(
        name = "events",
        description = "List what has happened to the node and its pods, the latest last.",
        footerHeading = "%nExamples:%n",
        footer = {
            "  cglet events               the node's, and those of the default namespace",
            "  cglet events web           one pod's",
            "  cglet events -A -o json    a core/v1 EventList"
        })
public final class EventsCommand implements Callable<Integer> {
    private final Session session;

    @Parameters(arity = "0..1", paramLabel = "POD", description = "Only this pod's events.")
    private String pod = "";

    @Mixin
    private Output output = new Output();

    @Mixin
    private Namespaces namespaces = new Namespaces();

    public EventsCommand(Session session) {
        this.session = session;
    }

    @Override
    public Integer call() throws IOException {
        show(session, output, namespaces, pod);
        return 0;
    }

    static void show(Session session, Output output, Namespaces namespaces, String pod) throws IOException {
        List<JsonNode> events = new ArrayList<>();
        session.view(namespaces.request(Operation.EVENTS, pod)).path("items").forEach(events::add);
        if (output.isStructured()) {
            output.print(Output.list("EventList", events), session.terminal().out());
        } else if (events.isEmpty()) {
            session.terminal().notice(namespaces.nothingFound("events"));
        } else {
            table(events, namespaces.isAll()).print(session.terminal().out());
        }
    }

    static Table table(List<JsonNode> events, boolean withNamespace) {
        List<Map<String, String>> rows = new ArrayList<>();
        for (JsonNode event : events) {
            Map<String, String> row = new LinkedHashMap<>();
            JsonNode object = event.path("involvedObject");
            if (withNamespace) {
                row.put("NAMESPACE", object.path("namespace").asText("-"));
            }
            int count = event.path("count").asInt();
            row.put(
                    "LAST SEEN",
                    ago(event.path("lastTimestamp"))
                            + (count > 1 ? " (x" + count + " over " + ago(event.path("firstTimestamp")) + ")" : ""));
            row.put("TYPE", event.path("type").asText());
            row.put("REASON", event.path("reason").asText());
            row.put(
                    "OBJECT",
                    object.path("kind").asText().toLowerCase(Locale.ROOT) + "/"
                            + object.path("name").asText());
            row.put("MESSAGE", event.path("message").asText());
            rows.add(row);
        }
        return Table.of(rows);
    }

    private static String ago(JsonNode time) {
        return Text.age(Duration.between(Instant.parse(time.asText()), Instant.now()));
    }
}
