package io.cglet.cli.node;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.app.Agent;
import io.cglet.agent.app.AgentOptions;
import io.cglet.agent.app.BatchRun;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.cli.client.PodTables;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet run}. */
@Command(
        name = "run",
        description = {
            "Run the pods in these files or folders in the foreground, and follow edits.",
            "Ctrl-C, SIGTERM or the end of --for stops the pods, prints their requests and usage, and removes their"
                    + " cgroups. A second Ctrl-C cuts their grace periods short."
        },
        footer = {
            "  cglet run examples --for 30s",
            "  cglet run pods/ --config kubelet.yaml",
            "  cglet run job.yaml --until-done",
            "  cglet run web.yaml --simulate          without access to cgroups"
        })
public final class RunCommand extends Subcommand {
    private static final Duration TICK = Duration.ofMillis(50);

    @Parameters(arity = "1..*", paramLabel = "PATH", description = "A file, a folder, or - for standard input.")
    private List<Path> paths = List.of();

    @Option(names = "--for", paramLabel = "DURATION", description = "Stop after this long, such as 30s.")
    private @Nullable Duration duration;

    @Option(
            names = "--until-done",
            description =
                    "Print the pods' output, and end when all pods and Jobs have finished. Exit 0 only if all succeeded.")
    private boolean untilDone;

    @Mixin
    private ConfigOptions configFiles = new ConfigOptions();

    @Mixin
    private AgentFlags flags = new AgentFlags();

    private final Function<StateDir, RemoteCommands.Runner> commands;

    public RunCommand(Session session, Function<StateDir, RemoteCommands.Runner> commands) {
        super(session);
        this.commands = commands;
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        // Standard output is then the pods' alone.
        Terminal terminal = untilDone ? session.terminal().withErrorsOnly() : session.terminal();
        Optional<BatchRun.Result> result = Optional.empty();
        CompletableFuture<Void> stop = new CompletableFuture<>();
        CompletableFuture<Void> kill = new CompletableFuture<>();
        Signals.onStop(() -> (stop.isDone() ? kill : stop).complete(null));
        Signals.onHangUp(() -> stop.complete(null));
        AgentOptions options =
                flags.options(AgentOptions.Role.FOREGROUND, paths, configFiles.sources(Optional.empty()), session);
        EventPrinter printer = new EventPrinter(terminal, false);
        AgentLog log = flags.openLog(printer);
        try (log;
                Agent agent = Agent.open(options, printer).runningCommandsWith(commands.apply(options.stateDir()))) {
            terminal.notice("cglet: " + agent.description());
            if (duration != null) {
                CompletableFuture.delayedExecutor(duration.toMillis(), TimeUnit.MILLISECONDS)
                        .execute(() -> stop.complete(null));
            }
            // Measured before the stop, so that the table shows what the pods were doing and not how they were ended.
            CompletableFuture<List<PodSummary>> outcome =
                    stop.thenCompose(asked -> agent.measure()).whenComplete((pods, failure) -> agent.stopPods());
            var unused = kill.thenRun(agent::killPods);
            Optional<BatchRun> batch =
                    untilDone ? Optional.of(agent.batch(new ContainerOutput(session.terminal()))) : Optional.empty();
            batch.ifPresent(it -> it.endless()
                    .forEach(id ->
                            terminal.warn(id + " never finishes by itself, so only --for or a signal ends this run")));
            Future<Void> running = AgentThread.start(agent, printer);
            RunProgress progress = new RunProgress(agent, printer, terminal, !options.simulated());
            while (!running.isDone()) {
                progress.show(outcome);
                printer.print(TICK);
                if (batch.isPresent() && !stop.isDone()) {
                    result = batch.get().poll();
                    result.ifPresent(over -> stop.complete(null));
                }
            }
            printer.drain();
            Futures.get(running);
            printOutcome(outcome.join(), options.simulated(), terminal.out());
        }
        List<String> failures = result.map(BatchRun.Result::failures)
                .orElse(untilDone ? List.of("stopped before all pods had finished") : List.of());
        failures.forEach(terminal::error);
        return failures.isEmpty() ? 0 : FAILED;
    }

    private static void printOutcome(List<PodSummary> pods, boolean simulated, PrintStream out) {
        if (!pods.isEmpty()) {
            out.println();
            PodTables.outcome(pods.stream()
                            .<JsonNode>map(Json.MAPPER::valueToTree)
                            .toList())
                    .print(out);
        }
        if (simulated) {
            out.println("simulated: no limit was enforced and nothing was measured");
        }
    }
}
