package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine;

/** The commands that a running agent runs for its client: {@code get} and {@code describe}, where they print text once. */
final class Handover {
    private static final String STATE_DIR = "--state-dir";
    private static final Set<String> VERBS = Set.of("get", "describe");

    private Handover() {}

    /** The client's side, for arguments that have their verb first. Says whether the command has been run. */
    static boolean tryAgent(Terminal terminal, String... args) throws IOException {
        if (args.length == 0 || !VERBS.contains(args[0])) {
            return false;
        }
        List<String> rest = new ArrayList<>();
        Optional<Path> folder = Optional.empty();
        for (int i = 0; i < args.length; i++) {
            if (folder.isEmpty() && args[i].equals(STATE_DIR) && i + 1 < args.length) {
                folder = Optional.of(Path.of(args[++i]));
            } else if (folder.isEmpty() && args[i].startsWith(STATE_DIR + "=")) {
                folder = Optional.of(Path.of(args[i].substring(STATE_DIR.length() + 1)));
            } else {
                rest.add(args[i]);
            }
        }
        Optional<RemoteCommands.Output> output =
                RemoteCommands.ask(StateDir.choose(folder, terminal.environment()), rest);
        if (output.isPresent()) {
            terminal.err().print(output.get().err());
            terminal.out().print(output.get().out());
            terminal.out().flush();
        }
        return output.isPresent();
    }

    /** The agent's side. */
    static RemoteCommands.Runner runnerFor(StateDir own) {
        return arguments -> {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            ByteArrayOutputStream err = new ByteArrayOutputStream();
            Terminal terminal = new Terminal(
                    InputStream.nullInputStream(),
                    new PrintStream(out, true, UTF_8),
                    new PrintStream(err, true, UTF_8),
                    Map.of("CGLET_STATE_DIR", own.path().toString()),
                    false);
            return VERBS.contains(arguments.get(0)) && succeeds(Main.commandLine(terminal, arguments), arguments)
                    ? Optional.of(new RemoteCommands.Output(out.toString(UTF_8), err.toString(UTF_8)))
                    : Optional.empty();
        };
    }

    private static boolean succeeds(CommandLine parser, List<String> arguments) {
        try {
            CommandLine.ParseResult parsed =
                    parser.parseArgs(arguments.toArray(String[]::new)).subcommand();
            return !parsed.isUsageHelpRequested()
                    && !parsed.hasMatchedOption(STATE_DIR)
                    && parsed.commandSpec().userObject() instanceof Subcommand command
                    && command.printsTextOnce()
                    && command.call() == 0;
        } catch (Exception reportedByTheClient) {
            return false;
        }
    }
}
