package io.cglet.cli.inspect;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Explainer;
import io.cglet.agent.inspect.Explanation;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Target;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet explain}. */
@Command(
        name = "explain",
        description = "Say why a workload has its cgroup values, and why it is slow or dead. Needs no agent.",
        footer = {
            "  cglet explain web                 a pod of cglet or of a kubelet, a container or a unit",
            "  cglet explain shop/web/app        namespace/pod, or one of its containers",
            "  cglet explain 3f9c0a1b77de        a container, by the start of its id",
            "  cglet explain /system.slice       any cgroup",
            "  cglet explain --pid 4321 -o json  a process's container or cgroup"
        })
public final class ExplainCommand extends Subcommand {
    private static final int WIDTH = 100;

    @Parameters(
            arity = "0..1",
            paramLabel = "NAME|PATH",
            description = "A pod, namespace/pod, container, container id, unit or cgroup.")
    private @Nullable String name;

    @Option(names = "--pid", paramLabel = "N", description = "The container or cgroup of this process.")
    private @Nullable Integer pid;

    @Option(names = "--interval", paramLabel = "DURATION", description = "How long to measure usage. Default: 2s.")
    private Duration interval = Duration.ofSeconds(2);

    @Mixin
    private Output output = new Output();

    @Mixin
    private ViewOptions options = new ViewOptions();

    public ExplainCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        ViewOptions.checkInterval(interval);
        Target target = target();
        Explainer explainer = new Explainer(target, System::nanoTime);
        if (explainer.needsTime()) {
            Thread.sleep(interval.toMillis());
            target.host().inventory().refresh();
        }
        Explanation explanation = explainer.finish(Instant.now());
        Terminal terminal = session.terminal();
        if (output.isStructured()) {
            output.print(ViewJson.of(explanation, target.host()), terminal.out());
        } else {
            for (Line line : new ExplanationText(explanation, WIDTH, output.isWide()).valuesFirst()) {
                terminal.out().println(terminal.paint(line.style(), line.text()));
            }
        }
        return 0;
    }

    private Target target() throws IOException {
        if (name != null && pid == null) {
            return options.one(session, name);
        }
        if (name != null || pid == null) {
            throw Refusal.ofBadInput("give a name, a path or --pid, and only one of them, as in: cglet explain web");
        }
        Host host = options.machine(session);
        Optional<CgroupIdentity> found = host.inventory().ofProcess(pid);
        if (found.isEmpty()) {
            throw Refusal.of("there is no process " + pid + " in this PID and cgroup namespace");
        }
        return Target.of(host, found.get());
    }
}
