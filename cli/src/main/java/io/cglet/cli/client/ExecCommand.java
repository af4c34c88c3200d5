package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet exec}. */
@Command(
        name = "exec",
        description = "Run a command in a container, as its user and with its environment. Exits as the command does.",
        footer = {
            "  cglet exec web -- cat /proc/self/cgroup",
            "  cglet exec -it web -- sh",
            "  cglet exec -i db -c server -- psql < dump.sql"
        })
public final class ExecCommand extends Subcommand {

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "COMMAND", description = "The command, after --.")
    private List<String> command = List.of();

    @Option(
            names = {"-i", "--stdin"},
            description = "Pass standard input to the command.")
    private boolean passInput;

    @Option(
            names = {"-t", "--tty"},
            description = "With -i, give the command a terminal. Not for host pods.")
    private boolean tty;

    @Mixin
    private PodContainer target = new PodContainer();

    public ExecCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        Terminal terminal = session.terminal();
        boolean raw = tty && passInput && takesTerminal(terminal);
        ObjectNode request = target.request(Operation.EXEC).put("tty", raw);
        command.forEach(request.putArray("command")::add);
        return Relay.converse(session, request, passInput, raw).orElse(FAILED);
    }

    private boolean takesTerminal(Terminal terminal) throws IOException {
        if (!terminal.hasKeyboard()) {
            terminal.warn("-t is ignored, because standard input or output is not a terminal");
            return false;
        }
        boolean fromImage = session.client()
                .ask(target.request(Operation.PODS))
                .at("/items/0/summary/fromImages")
                .asBoolean();
        if (!fromImage) {
            terminal.warn("the host runtime gives the command pipes, not a terminal");
        }
        return fromImage;
    }
}
