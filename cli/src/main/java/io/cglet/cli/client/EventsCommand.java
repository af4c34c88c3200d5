package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.history.AgeConverter;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet events}. */
@Command(
        name = "events",
        description = {
            "List what has happened to the node and its pods, the latest last.",
            "If no agent is running, the events are read from the state folder."
        },
        footer = {
            "  cglet events                                the node's, and those of the default namespace",
            "  cglet events --for pod/web -w               one pod's, and then each as it happens",
            "  cglet events -A --reason OOMKilled          every OOM kill",
            "  cglet events --types Warning --since 10m",
            "  cglet events -A -o json                     a core/v1 EventList"
        })
public final class EventsCommand extends Subcommand {
    private enum Type {
        NORMAL,
        WARNING
    }

    @Parameters(arity = "0..1", paramLabel = "POD", description = "Only this pod's events.")
    private String pod = "";

    @Option(
            names = "--for",
            paramLabel = "KIND/NAME",
            description = "Only those of pod/NAME, of a workload such as job/NAME, or of the node.")
    private String object = "";

    @Option(
            names = {"--types", "--type"},
            split = ",",
            paramLabel = "TYPE",
            description = "Only these types: Normal, Warning.")
    private List<Type> types = new ArrayList<>();

    @Option(
            names = "--reason",
            split = ",",
            paramLabel = "REASON",
            description = "Only these reasons, such as OOMKilled,BackOff.")
    private List<String> reasons = new ArrayList<>();

    @Option(
            names = "--since",
            paramLabel = "DURATION",
            converter = AgeConverter.class,
            description = "Only those last seen within this time, such as 10m or 2d.")
    private @Nullable Duration since;

    @Option(
            names = {"-w", "--watch"},
            description = "After the list, print each event as it happens.")
    private boolean watch;

    @Mixin
    private Output output = new Output();

    @Mixin
    private Namespaces namespaces = new Namespaces();

    public EventsCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!pod.isEmpty() && !object.isEmpty()) {
            throw Refusal.ofBadInput("name a pod or use --for, not both");
        }
        Kind.Target target = object.isEmpty()
                ? new Kind.Target(Kind.POD, pod)
                : Kind.target(
                        List.of(object),
                        Kind.controllersAnd(Kind.POD, Kind.RESOURCEPOLICY, Kind.NODE),
                        !Kind.named(object).equals(Optional.of(Kind.NODE)) && !object.contains("/"));
        boolean ofNode = target.kind() == Kind.NODE;
        EventFeed feed = new EventFeed(session, namespaces.request(Operation.EVENTS, ofNode ? "" : target.name()));
        Predicate<JsonNode> wanted = filter().and(event -> ofNode
                ? isOfNode(event, target.name())
                : target.name().isEmpty()
                        || event.at("/involvedObject/kind")
                                .asText()
                                .equalsIgnoreCase(target.kind().toString()));
        List<JsonNode> events = feed.first().stream().filter(wanted).toList();
        if (!watch) {
            print(session, output, namespaces, events);
            return 0;
        }
        EventStream stream = new EventStream(session.terminal().out(), output, namespaces.isAll());
        while (stream.print(events)) {
            events = feed.next().stream().filter(wanted).toList();
        }
        return 0;
    }

    private static boolean isOfNode(JsonNode event, String name) {
        return event.at("/involvedObject/kind").asText().equals("Node")
                && (name.isEmpty() || event.at("/involvedObject/name").asText().equals(name));
    }

    private Predicate<JsonNode> filter() {
        Instant from = since == null ? Instant.MIN : Instant.now().minus(since).truncatedTo(ChronoUnit.SECONDS);
        return event -> (types.isEmpty()
                        || types.stream()
                                .map(Type::name)
                                .anyMatch(event.path("type").asText()::equalsIgnoreCase))
                && (reasons.isEmpty()
                        || reasons.stream().anyMatch(event.path("reason").asText()::equalsIgnoreCase))
                && !Instant.parse(event.path("lastTimestamp").asText()).isBefore(from);
    }

    static void show(Session session, Output output, Namespaces namespaces, String pod) throws IOException {
        print(session, output, namespaces, new EventFeed(session, namespaces.request(Operation.EVENTS, pod)).first());
    }

    private static void print(Session session, Output output, Namespaces namespaces, List<JsonNode> events)
            throws IOException {
        if (output.isStructured()) {
            output.print(Output.list("EventList", events), session.terminal().out());
        } else if (events.isEmpty()) {
            session.terminal().notice(namespaces.nothingFound("events"));
        } else {
            Table.of(rows(events, namespaces.isAll())).print(session.terminal().out());
        }
    }

    static List<Map<String, String>> rows(List<JsonNode> events, boolean withNamespace) {
        return events.stream().map(event -> row(event, withNamespace)).toList();
    }

    private static Map<String, String> row(JsonNode event, boolean withNamespace) {
        Map<String, String> row = new LinkedHashMap<>();
        JsonNode object = event.path("involvedObject");
        if (withNamespace) {
            row.put("NAMESPACE", object.path("namespace").asText("-"));
        }
        int count = event.path("count").asInt();
        String repeats = count > 1 ? " (x" + count + " over " + ago(event.path("firstTimestamp")) + ")" : "";
        row.put("LAST SEEN", ago(event.path("lastTimestamp")) + repeats);
        row.put("TYPE", event.path("type").asText());
        row.put("REASON", event.path("reason").asText());
        String kind = object.path("kind").asText().toLowerCase(Locale.ROOT);
        row.put("OBJECT", kind + "/" + object.path("name").asText());
        row.put("MESSAGE", event.path("message").asText());
        return row;
    }

    private static String ago(JsonNode time) {
        return Text.age(Duration.between(Instant.parse(time.asText()), Instant.now()));
    }
}
