package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet get}. */
@Command(
        name = "get",
        description =
                "List the agent's pods, workloads, Services, policies, claims or quotas, or show its node or events.",
        footer = {
            "  cglet get pods                  status, restarts, and the countdown of a back-off",
            "  cglet get pods -A -o wide       every namespace, with limits and use",
            "  cglet get pods -l app=web -w    some pods, and then each change",
            "  cglet get deploy web -o json    an apps/v1 Deployment with its status",
            "  cglet get svc                   the address, ports and endpoints of each Service",
            "  cglet get policies              what each ResourcePolicy selects, and whether it is in force",
            "  cglet get pvc                   what each claim holds, against its request",
            "  cglet get node                  what is allocatable and requested, and any pressure",
            "  cglet get quota -A              what each namespace uses of its ResourceQuotas"
        })
public final class GetCommand extends Subcommand {
    private static final Duration WATCH_INTERVAL = Duration.ofMillis(500);

    @Parameters(
            arity = "1..2",
            paramLabel = "KIND [NAME]",
            hideParamSyntax = true,
            description =
                    "pods, deployments, statefulsets, daemonsets, replicasets, rc, jobs, cronjobs, services, policies, pvc, node, quota or events.")
    private List<String> words = List.of();

    @Option(
            names = {"-w", "--watch"},
            description = "After the list, print each object again when it changes.")
    private boolean watch;

    @Mixin
    private Selector selector = new Selector();

    @Mixin
    private Output output = new Output();

    @Mixin
    private Namespaces namespaces = new Namespaces();

    public GetCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        Kind.Target target = Kind.target(
                words,
                Kind.controllersAnd(
                        Kind.POD,
                        Kind.SERVICE,
                        Kind.RESOURCEPOLICY,
                        Kind.PERSISTENTVOLUMECLAIM,
                        Kind.NODE,
                        Kind.EVENT,
                        Kind.RESOURCEQUOTA),
                false);
        if ((watch || selector.isSet())
                && Set.of(Kind.NODE, Kind.EVENT, Kind.RESOURCEQUOTA).contains(target.kind())) {
            throw Refusal.ofBadInput(
                    "-l and -w are for pods, workloads, Services, policies and claims; to follow events, use: cglet events -w");
        }
        switch (target.kind()) {
            case NODE -> node();
            case RESOURCEQUOTA -> quotas(target.name());
            case EVENT -> EventsCommand.show(session, output, namespaces, target.name());
            default -> objects(target);
        }
        return 0;
    }

    private void objects(Kind.Target target) throws IOException, InterruptedException {
        Kind kind = target.kind();
        Listing listing =
                Listing.of(target, namespaces).measured(output.isWide() || kind == Kind.PERSISTENTVOLUMECLAIM);
        listing.request().put("objects", output.isStructured() || selector.isSet() || watch);
        Predicate<JsonNode> labelled = selector.filter();
        List<JsonNode> items = listing.view(session).stream()
                .filter(item -> labelled.test(item.path("object")))
                .toList();
        PrintStream out = session.terminal().out();
        if (watch) {
            ObjectStream stream = new ObjectStream(out, output, item -> row(kind, item));
            while (stream.print(items)) {
                Thread.sleep(WATCH_INTERVAL.toMillis());
                items = listing.poll(session).stream()
                        .filter(item -> labelled.test(item.path("object")))
                        .toList();
            }
        } else if (output.isStructured()) {
            List<JsonNode> objects =
                    items.stream().map(item -> item.path("object")).toList();
            output.print(
                    target.name().isEmpty() || objects.size() != 1
                            ? Output.list(kind == Kind.POD ? "PodList" : "List", objects)
                            : objects.get(0),
                    out);
        } else if (items.isEmpty()) {
            session.terminal().notice(namespaces.nothingFound(kind.plural()));
        } else {
            Table.of(items.stream().map(item -> row(kind, item)).toList()).print(out);
        }
    }

    private Map<String, String> row(Kind kind, JsonNode item) {
        if (kind == Kind.RESOURCEPOLICY) {
            return PolicyTables.row(item, namespaces.isAll(), output.isWide());
        }
        return kind == Kind.POD
                ? PodTables.row(item.path("summary"), namespaces.isAll(), output.isWide())
                : WorkloadRows.of(kind, item.path("object"), namespaces.isAll(), output.isWide());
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
        JsonNode answer = session.view(ControlClient.request(Operation.NODE));
        JsonNode node = answer.path("node");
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
        if (!answer.path("devices").isEmpty()) {
            session.terminal().out().println();
            DeviceTable.of(answer.path("devices"), output.isWide())
                    .print(session.terminal().out());
        }
    }

    private static String bytes(JsonNode quantity) {
        return Text.bytes(Quantity.parse(quantity.asText()).value());
    }

    @Override
    public boolean printsTextOnce() {
        return !watch && !output.isStructured();
    }
}
