package io.cglet.cli.inspect;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Reading;
import io.cglet.agent.inspect.Sampler;
import io.cglet.agent.inspect.Selection;
import io.cglet.agent.inspect.Target;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet top}. */
@Command(
        name = "top",
        description =
                "Watch the usage of pods, containers and units against their requests and limits. Needs no agent.",
        footer = {
            "  cglet top                         live; ? lists the keys, q quits",
            "  cglet top -n shop --sort memory   one namespace's pods, the largest first",
            "  cglet top --once --filter podman  one plain table, as when piped"
        })
public final class TopCommand extends Subcommand {
    @Parameters(arity = "0..1", paramLabel = "PATH|NAME", description = "Only what is in this cgroup or pod.")
    private @Nullable String start;

    @Option(names = "--once", description = "Print one table and end.")
    private boolean once;

    @Option(names = "--sort", paramLabel = "KEY", description = "${COMPLETION-CANDIDATES}. Default: cpu.")
    private SortKey sort = SortKey.CPU;

    @Option(names = "--filter", paramLabel = "TEXT", description = "Only rows with this in their name, kind or path.")
    private String filter = "";

    @Option(names = "--interval", paramLabel = "DURATION", description = "The time between readings. Default: 1s.")
    private Duration interval = Duration.ofSeconds(1);

    @Mixin
    private Output output = new Output();

    @Mixin
    private ViewOptions options = new ViewOptions();

    public TopCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        ViewOptions.checkInterval(interval);
        Target target = options.start(session, Optional.ofNullable(start));
        Host host = target.host();
        Terminal terminal = session.terminal();
        if (!once && !output.isStructured() && terminal.isFullScreen()) {
            LiveTop.run(
                    new TopState(new TopData(target, options.namespace(), System::nanoTime), sort, filter),
                    interval,
                    terminal.showsColour());
            return 0;
        }
        List<CgroupIdentity> workloads = new Selection(host.inventory(), options.namespace())
                .workloads(target.identity().path());
        List<Row> rows = sort.arrange(
                Row.of(new Sampler(host, System::nanoTime, true).readOver(interval, workloads), host.inventory()),
                filter);
        if (output.isStructured()) {
            ObjectNode document = ViewJson.document(host);
            ArrayNode items = document.putArray("items");
            rows.forEach(row -> ViewJson.add(items, row));
            output.print(document, terminal.out());
        } else if (rows.isEmpty()) {
            terminal.notice("Nothing runs there" + (filter.isEmpty() ? "." : " that matches the filter."));
        } else {
            Table.of(rows.stream().map(this::cells).toList()).narrow().print(terminal.out());
        }
        return 0;
    }

    /** No cell but a name and those of the wide form holds a space, so that awk can pick columns. */
    private Map<String, String> cells(Row row) {
        Reading reading = row.reading();
        Map<String, String> cells = new LinkedHashMap<>();
        cells.put("NAME", row.identity().fullName());
        cells.put("CPU", Cells.cpu(reading));
        cells.put("REQ", row.cpuRequest());
        cells.put("LIMIT", Cells.cpuLimit(reading));
        cells.put("THROT", Cells.throttled(reading));
        cells.put("MEMORY", Cells.outOf(Cells.memory(reading), Cells.memoryLimit(reading)));
        cells.put("IO(R/W)", Cells.io(reading));
        cells.put("PIDS", Cells.outOf(Cells.tasks(reading), Cells.pidsLimit(reading)));
        cells.put("PRESSURE", Cells.pressure(reading));
        cells.put("RESTARTS", row.restartCount());
        if (output.isWide()) {
            cells.put("OOM KILLS", Long.toString(reading.oomKills()));
            cells.put("KIND", Cells.kind(row.identity()));
            cells.put("PATH", row.identity().path().toString());
        }
        return cells;
    }
}
