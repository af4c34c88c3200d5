package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Threads;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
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
    private static final int CHUNK_BYTES = 32 << 10;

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
        try (Wire wire = session.client().open(request)) {
            Optional<RawTerminal> taken = raw ? Optional.of(new RawTerminal(wire)) : Optional.empty();
            try {
                InputStream input = passInput ? terminal.in() : InputStream.nullInputStream();
                Threads.named("input").newThread(() -> send(input, wire)).start();
                return Relay.copy(wire, terminal.out(), terminal)
                        .map(answer -> answer.path("code").asInt())
                        .orElse(FAILED);
            } finally {
                taken.ifPresent(RawTerminal::close);
            }
        }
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

    private static void send(InputStream input, Wire wire) {
        try {
            byte[] buffer = new byte[CHUNK_BYTES];
            for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
                wire.send(Wire.Lane.STDIN, Arrays.copyOf(buffer, length));
            }
            wire.send(Wire.Lane.STDIN, new byte[0]);
        } catch (IOException e) {
            // The command has ended without reading it all, and its exit code is on the way.
        }
    }
}
