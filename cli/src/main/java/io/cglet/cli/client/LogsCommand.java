package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.EscapingOutput;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code cglet logs}. */
@Command(
        name = "logs",
        description = "Print a container's output. On a terminal, control characters are escaped.",
        footer = {
            "  cglet logs web --tail 20 -f    the last lines, and what follows",
            "  cglet logs web --previous      why it crashed",
            "  cglet logs web -c setup        an init container"
        })
public final class LogsCommand extends Subcommand {
    @Option(
            names = {"-f", "--follow"},
            description = "Keep printing until this run of the container ends.")
    private boolean follow;

    @Option(
            names = {"-p", "--previous"},
            description = "Print the log of the container's previous run.")
    private boolean previous;

    @Option(names = "--tail", paramLabel = "LINES", description = "Only the last lines. Default: all.")
    private long tail = -1;

    @Option(names = "--since", paramLabel = "DURATION", description = "Only lines newer than this. Not for host pods.")
    private Duration since = Duration.ZERO;

    @Option(names = "--timestamps", description = "Start each line with its timestamp. Not for host pods.")
    private boolean timestamps;

    @Mixin
    private PodContainer target = new PodContainer();

    public LogsCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        Terminal terminal = session.terminal();
        ObjectNode request = target.request(Operation.LOGS)
                .put("follow", follow)
                .put("previous", previous)
                .put("tail", tail)
                .put("sinceMillis", since.toMillis())
                .put("timestamps", timestamps);
        try (Wire wire = session.client().open(request)) {
            Relay.copy(wire, terminal.interactive() ? new EscapingOutput(terminal.out()) : terminal.out(), terminal);
        }
        return 0;
    }
}
