package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code cglet get}. */
@Command(
        name = "get",
        description = "List the agent's pods or quotas, or show its node or events.",
        footer = {
            "  cglet get pods                 status, restarts, and the countdown of a back-off",
            "  cglet get pods -A -o wide      every namespace, with limits and use",
            "  cglet get pod web -o json      a core/v1 Pod",
            "  cglet get node                 what is allocatable and requested, and any pressure",
            "  cglet get quota -A             what each namespace uses of its ResourceQuotas"
        })
public final class GetCommand extends Subcommand {
    @Parameters(
            arity = "1..2",
            paramLabel = "KIND [NAME]",
            hideParamSyntax = true,
            description = "pods, node, quota or events.")
    private List<String> words = List.of();

    @Mixin
    private Output output = new Output();

    @Mixin
    private Namespaces namespaces = new Namespaces();

    public GetCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        Kind.Target target = Kind.target(words, Set.of(Kind.POD, Kind.NODE, Kind.EVENT, Kind.RESOURCEQUOTA), false);
        switch (target.kind()) {
            case POD -> pods(target.name());
            case NODE -> node();
            case RESOURCEQUOTA -> quotas(target.name());
            default -> EventsCommand.show(session, output, namespaces, target.name());
        }
        return 0;
    }

    private void pods(String name) throws IOException {
        JsonNode items = session.view(namespaces
                        .request(Operation.PODS, name)
                        .put("objects", output.isStructured())
                        .put("measured", output.isWide()))
                .path("items");
        PrintStream out = session.terminal().out();
        if (output.isStructured()) {
            List<JsonNode> pods = new ArrayList<>();
            items.forEach(item -> pods.add(item.path("object")));
            output.print(name.isEmpty() || pods.size() > 1 ? Output.list("PodList", pods) : pods.get(0), out);
        } else if (items.isEmpty()) {
            session.terminal().notice(namespaces.nothingFound("pods"));
        } else {
            List<JsonNode> summaries = new ArrayList<>();
            items.forEach(item -> summaries.add(item.path("summary")));
            PodTables.listing(summaries, namespaces.isAll(), output.isWide()).print(out);
        }
    }

    private void quotas(String name) throws IOException {
        List<JsonNode> quotas = session.view(namespaces.request(Operation.QUOTAS, name))
                .path("items")
                .valueStream()
                .toList();
        PrintStream out = session.terminal().out();
        if (output.isStructured()) {
            output.print(
                    name.isEmpty() || quotas.size() > 1 ? Output.list("ResourceQuotaList", quotas) : quotas.get(0),
                    out);
        } else if (quotas.isEmpty()) {
            session.terminal().notice(namespaces.nothingFound("quotas"));
        } else {
            QuotaTable.of(quotas, namespaces.isAll()).print(out);
        }
    }

    private void node() throws IOException {
        JsonNode node = session.view(ControlClient.request(Operation.NODE)).path("node");
        if (output.isStructured()) {
            output.print(node, session.terminal().out());
            return;
        }
        JsonNode notes = node.at("/metadata/annotations");
        JsonNode allocatable = node.at("/status/allocatable");
        Map<String, String> columns = new LinkedHashMap<>();
        columns.put("NAME", node.at("/metadata/name").asText());
        columns.put(
                "STATUS",
                node.at("/status/conditions")
                        .valueStream()
                        .map(condition -> (condition.path("status").asText().equals("True") ? "" : "Not")
                                + condition.path("type").asText())
                        .filter(state -> !state.startsWith("Not") || state.equals("NotReady"))
                        .collect(Collectors.joining(",")));
        columns.put("CGROUP", notes.path(NodeJson.CGROUP_ANNOTATION).asText());
        String pods = allocatable.path("pods").asText();
        String cpu = allocatable.path("cpu").asText();
        columns.put("PODS", notes.path(NodeJson.PODS_ANNOTATION).asText() + " of " + pods);
        columns.put("CPU REQUESTED", notes.path(NodeJson.CPU_ANNOTATION).asText() + " of " + cpu);
        columns.put(
                "MEMORY REQUESTED",
                bytes(notes.path(NodeJson.MEMORY_ANNOTATION)) + " of " + bytes(allocatable.path("memory")));
        if (output.isWide()) {
            columns.put("OS", node.at("/status/nodeInfo/osImage").asText());
            columns.put("KERNEL", node.at("/status/nodeInfo/kernelVersion").asText());
            columns.put("ROOT", notes.path(NodeJson.CGROUP_ROOT_ANNOTATION).asText());
        }
        Table.of(List.of(columns)).print(session.terminal().out());
    }

    private static String bytes(JsonNode quantity) {
        return Text.bytes(Quantity.parse(quantity.asText()).value());
    }
}
