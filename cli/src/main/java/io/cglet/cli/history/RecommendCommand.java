package io.cglet.cli.history;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet recommend}. */
@Command(
        name = "recommend",
        description = {
            "Propose requests and limits from what pods have used, with the evidence and a patch.",
            "It changes nothing, and needs no running agent."
        },
        footer = {
            "  cglet recommend -A                    a line for each container",
            "  cglet recommend web                   with the evidence and a patch",
            "  kubectl patch deploy api -p \"$(cglet recommend deploy/api --patch)\""
        })
public final class RecommendCommand extends Subcommand {
    @Parameters(
            arity = "0..1",
            paramLabel = "NAME",
            description = "A pod, NAMESPACE/POD, or a workload such as deploy/api.")
    private String name = "";

    @Option(
            names = "--since",
            paramLabel = "DURATION",
            converter = AgeConverter.class,
            description = "How much history to use. Default: 14d.")
    private Duration since = History.LONGEST;

    @Option(
            names = "--min-data",
            paramLabel = "DURATION",
            converter = AgeConverter.class,
            description = "The least history that a container needs for a recommendation. Default: 30m.")
    private Duration least = Recommendation.USUAL_LEAST;

    @Option(names = "--patch", description = "Print only the strategic merge patch, for one workload.")
    private boolean patchOnly;

    @Mixin
    private Selection selection = new Selection();

    @Mixin
    private Output output = new Output();

    public RecommendCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        History history = Selection.open(session);
        Instant from = Instant.now().minus(since);
        List<Recommendation> all =
                Recommendation.of(selection.narrowed(history.ofWorkloads(selection.choice(name), from)), least);
        Terminal terminal = session.terminal();
        if (all.isEmpty() && (patchOnly || !name.isEmpty())) {
            throw Refusal.of(selection.nothingFound(history, name, from));
        }
        if (patchOnly) {
            printPatch(all);
        } else if (output.isStructured()) {
            output.print(HistoryJson.recommendations(all), terminal.out());
        } else if (all.isEmpty()) {
            terminal.notice(selection.nothingFound(history, name, from));
        } else {
            table(all).print(terminal.out());
            boolean inFull = !name.isEmpty() || output.isWide() || all.size() == 1;
            for (Recommendation workload : all) {
                printDetails(workload, inFull);
            }
            if (!inFull) {
                terminal.out().flush();
                terminal.notice("Name one, or use -o wide, for the evidence and a patch.");
            }
        }
        return 0;
    }

    private void printPatch(List<Recommendation> all) throws IOException {
        if (all.size() > 1) {
            throw Refusal.ofBadInput("a patch is for one workload, and " + all.size() + " match; name one, such as "
                    + label(all.get(0)));
        }
        if (all.get(0).containers().stream()
                .allMatch(advice -> advice.proposed().isEmpty())) {
            throw Refusal.of(all.get(0).containers().get(0).evidence().get(0));
        }
        ObjectNode patch = all.get(0).patch().orElse(JsonNodeFactory.instance.objectNode());
        if (output.isStructured()) {
            output.print(patch, session.terminal().out());
        } else {
            session.terminal().out().print(Output.yaml().writeValueAsString(patch));
        }
    }

    private static Table table(List<Recommendation> all) {
        boolean withNamespace =
                all.stream().map(Recommendation::namespace).distinct().count() > 1;
        LongFunction<String> bytes = amount -> Quantity.ofBytes(amount).toString();
        List<Map<String, String>> rows = new ArrayList<>();
        for (Recommendation workload : all) {
            for (Recommendation.Advice advice : workload.containers()) {
                Map<String, String> row = new LinkedHashMap<>();
                if (withNamespace) {
                    row.put("NAMESPACE", workload.namespace());
                }
                row.put("NAME", label(workload));
                row.put("CONTAINER", advice.container());
                row.put("CPU REQUEST", change(advice, it -> it.requests().cpuMillis(), Text::millicores));
                row.put("CPU LIMIT", change(advice, it -> it.limits().cpuMillis(), Text::millicores));
                row.put("MEMORY REQUEST", change(advice, it -> it.requests().memoryBytes(), bytes));
                row.put("MEMORY LIMIT", change(advice, it -> it.limits().memoryBytes(), bytes));
                row.put("DATA", Text.age(advice.measured()) + (advice.proposed().isEmpty() ? " (too little)" : ""));
                rows.add(row);
            }
        }
        return Table.of(rows);
    }

    private static String change(
            Recommendation.Advice advice, ToLongFunction<Recommendation.Sizes> figure, LongFunction<String> format) {
        long from = figure.applyAsLong(advice.current());
        long to = advice.proposed().map(figure::applyAsLong).orElse(from);
        return (from == 0 ? "none" : format.apply(from)) + (to == from ? "" : " -> " + format.apply(to));
    }

    private void printDetails(Recommendation workload, boolean inFull) throws IOException {
        Terminal terminal = session.terminal();
        PrintStream out = terminal.out();
        for (Recommendation.Advice advice : workload.containers()) {
            if (inFull || !advice.warnings().isEmpty()) {
                out.println();
                out.println(terminal.paint(
                        Terminal.Style.BOLD, Text.safe(label(workload) + ", container " + advice.container())));
            }
            if (inFull) {
                advice.evidence().forEach(line -> out.println("  " + Text.safe(line)));
            }
            advice.warnings()
                    .forEach(line ->
                            out.println("  " + terminal.paint(Terminal.Style.YELLOW, "heap: ") + Text.safe(line)));
        }
        Optional<ObjectNode> patch = workload.patch();
        if (inFull && patch.isPresent()) {
            out.println();
            out.println(
                    Text.safe("Merge this into the manifest of " + label(workload) + " (--patch prints it alone):"));
            String yaml = Output.yaml().writeValueAsString(patch.get());
            yaml.lines().forEach(line -> out.println("  " + Text.safe(line)));
        }
    }

    private static String label(Recommendation workload) {
        return workload.kind().toLowerCase(Locale.ROOT) + "/" + workload.name();
    }
}
