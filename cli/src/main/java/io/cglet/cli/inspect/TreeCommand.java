package io.cglet.cli.inspect;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Reading;
import io.cglet.agent.inspect.Sampler;
import io.cglet.agent.inspect.Selection;
import io.cglet.agent.inspect.Target;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet tree}. */
@Command(
        name = "tree",
        description = "Show the machine's cgroups with their limits, use and pressure. Needs no agent.",
        footer = {
            "  cglet tree                      the whole machine, down to units and containers",
            "  cglet tree /system.slice --all  every cgroup below a path",
            "  cglet tree kube-system/etcd-a   one pod",
            "",
            "CPU, MEMORY (the working set) and PIDS are use/limit. PRESSURE is the percentage of the last",
            "10 s in which some task waited for CPU/memory/IO."
        })
public final class TreeCommand extends Subcommand {
    private static final int LONGEST_NAME = 36;

    @Parameters(
            arity = "0..1",
            paramLabel = "PATH|NAME",
            description = "Where to start: a cgroup, pod, container or unit.")
    private @Nullable String start;

    @Option(
            names = {"-a", "--all"},
            description = "Also show idle units, and the child cgroups of units and containers.")
    private boolean all;

    @Option(names = "--depth", paramLabel = "N", description = "At most N levels below the start.")
    private int depth = Integer.MAX_VALUE;

    @Option(
            names = "--interval",
            paramLabel = "DURATION",
            description = "For how long CPU use is measured. Default: 500ms.")
    private Duration interval = Duration.ofMillis(500);

    @Mixin
    private Output output = new Output();

    @Mixin
    private ViewOptions options = new ViewOptions();

    public TreeCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (depth < 0) {
            throw Refusal.ofBadInput("--depth cannot be negative");
        }
        ViewOptions.checkInterval(interval);
        Target target = options.start(session, Optional.ofNullable(start));
        Host host = target.host();
        Selection selection = new Selection(host.inventory(), options.namespace());
        CgroupPath top = target.identity().path();
        List<CgroupIdentity> identities = all ? selection.everything(top, depth) : selection.outline(top, depth);
        List<Reading> readings = new Sampler(host, System::nanoTime, output.isWide() || output.isStructured())
                .readOver(interval, identities);
        if (output.isStructured()) {
            ObjectNode document = ViewJson.document(host);
            ArrayNode items = document.putArray("items");
            readings.forEach(reading -> ViewJson.add(items, reading));
            output.print(document, session.terminal().out());
        } else {
            table(readings).print(session.terminal().out());
        }
        return 0;
    }

    private Table table(List<Reading> readings) {
        List<String> headings = new ArrayList<>(List.of("NAME", "CPU", "THROT", "MEMORY", "PIDS", "PRESSURE"));
        if (output.isWide()) {
            headings.addAll(List.of("WEIGHT", "CPU TIME", "OOM KILLS", "KIND", "PATH"));
        }
        Table table = new Table(headings).narrow();
        List<String> branches = branches(readings);
        for (int i = 0; i < readings.size(); i++) {
            Reading it = readings.get(i);
            String name = i == 0 ? it.identity().fullName() : it.identity().name();
            List<String> cells = new ArrayList<>(List.of(
                    branches.get(i) + (output.isWide() ? name : Text.shortened(name, LONGEST_NAME)),
                    Cells.outOf(Cells.cpu(it), Cells.cpuLimit(it)),
                    Cells.throttled(it),
                    Cells.outOf(Cells.memory(it), Cells.memoryLimit(it)),
                    Cells.outOf(Cells.tasks(it), Cells.pidsLimit(it)),
                    Cells.pressure(it)));
            if (output.isWide()) {
                cells.addAll(List.of(
                        Cells.number(it.cpuLimits().weight()),
                        it.cpu().map(cpu -> Text.age(cpu.usage())).orElse(Cells.NONE),
                        Long.toString(it.oomKills()),
                        Cells.kind(it.identity()),
                        it.identity().path().toString()));
            }
            table.add(cells);
        }
        return table;
    }

    /** Drawn from the end, where it is known which levels have a later sibling. */
    private static List<String> branches(List<Reading> readings) {
        String[] branches = new String[readings.size()];
        BitSet continues = new BitSet();
        for (int i = readings.size() - 1; i >= 0; i--) {
            int level = Math.max(0, levelOf(readings.get(i)) - levelOf(readings.get(0)));
            StringBuilder branch = new StringBuilder();
            for (int above = 1; above < level; above++) {
                branch.append(continues.get(above) ? "│ " : "  ");
            }
            branches[i] = level == 0 ? "" : branch + (continues.get(level) ? "├ " : "└ ");
            continues.clear(level, Math.max(continues.length(), level));
            continues.set(level);
        }
        return List.of(branches);
    }

    private static int levelOf(Reading reading) {
        return reading.identity().path().names().size();
    }
}
