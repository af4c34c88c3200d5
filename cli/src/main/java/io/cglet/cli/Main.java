package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.cli.client.ApplyCommand;
import io.cglet.cli.client.DebugCommand;
import io.cglet.cli.client.DeleteCommand;
import io.cglet.cli.client.DescribeCommand;
import io.cglet.cli.client.DiffCommand;
import io.cglet.cli.client.DurationConverter;
import io.cglet.cli.client.EventsCommand;
import io.cglet.cli.client.ExecCommand;
import io.cglet.cli.client.GetCommand;
import io.cglet.cli.client.LogsCommand;
import io.cglet.cli.client.PauseCommand;
import io.cglet.cli.client.RestartCommand;
import io.cglet.cli.client.RolloutCommand;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.StartCommand;
import io.cglet.cli.client.StopCommand;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.client.WaitCommand;
import io.cglet.cli.history.HistoryCommand;
import io.cglet.cli.history.RecommendCommand;
import io.cglet.cli.inspect.ExplainCommand;
import io.cglet.cli.inspect.TopCommand;
import io.cglet.cli.inspect.TreeCommand;
import io.cglet.cli.node.DaemonCommand;
import io.cglet.cli.node.DoctorCommand;
import io.cglet.cli.node.LimitCommand;
import io.cglet.cli.node.RunCommand;
import io.cglet.cli.plan.PlanCommand;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Parses the command line, runs one command and turns its outcome into an exit status. */
public final class Main {
    /** The options that may come before the verb with their value as a word of its own. */
    private static final Set<String> TAKE_VALUES =
            Set.of("-n", "--namespace", "-o", "--output", "--state-dir", "--v", "-l", "--selector");

    private Main() {}

    public static void main(String[] args) {
        Terminal terminal = Terminal.ofProcess();
        try {
            System.exit(Handover.tryAgent(terminal, withVerbFirst(args)) ? 0 : execute(terminal, args));
        } catch (IOException e) {
            terminal.error(Failures.describe(e));
            System.exit(Subcommand.FAILED);
        }
    }

    static int execute(Terminal terminal, String... args) {
        if (args.length > 0 && args[0].equals("help")) {
            return args.length == 1 ? execute(terminal, "--help") : execute(terminal, args[1], "--help");
        }
        CommandLine commandLine = commandLine(terminal, List.of(args));
        if (args.length == 0) {
            commandLine.usage(terminal.err());
            return Subcommand.BAD_INPUT;
        }
        try {
            return commandLine.execute(withVerbFirst(args));
        } finally {
            terminal.out().flush();
        }
    }

    /** kubectl takes {@code -n shop get pods}, and scripts and aliases rely on that. */
    private static String[] withVerbFirst(String... args) {
        int verb = 0;
        while (verb < args.length && args[verb].startsWith("-") && !args[verb].equals("--")) {
            verb += TAKE_VALUES.contains(args[verb]) ? 2 : 1;
        }
        List<String> words = new ArrayList<>(List.of(args));
        if (verb < args.length && !args[verb].equals("--")) {
            words.add(0, words.remove(verb));
        }
        return words.toArray(String[]::new);
    }

    private static Map<String, Supplier<Object>> commands(Terminal terminal, RootCommand root) {
        Map<String, Supplier<Object>> commands = new LinkedHashMap<>();
        Session session = new Session(terminal, () -> Optional.ofNullable(root.stateDir));
        commands.put("plan", () -> new PlanCommand(session));
        commands.put("run", () -> new RunCommand(session, Handover::runnerFor));
        commands.put("limit", () -> new LimitCommand(session));
        commands.put("daemon", () -> new DaemonCommand(session, Handover::runnerFor));
        commands.put("get", () -> new GetCommand(session));
        commands.put("describe", () -> new DescribeCommand(session));
        commands.put("events", () -> new EventsCommand(session));
        commands.put("history", () -> new HistoryCommand(session));
        commands.put("recommend", () -> new RecommendCommand(session));
        commands.put("logs", () -> new LogsCommand(session));
        commands.put("exec", () -> new ExecCommand(session));
        commands.put("debug", () -> new DebugCommand(session));
        commands.put("apply", () -> new ApplyCommand(session));
        commands.put("diff", () -> new DiffCommand(session));
        commands.put("wait", () -> new WaitCommand(session));
        commands.put("rollout", () -> new RolloutCommand(session));
        commands.put("stop", () -> new StopCommand(session));
        commands.put("start", () -> new StartCommand(session));
        commands.put("delete", () -> new DeleteCommand(session));
        commands.put("restart", () -> new RestartCommand(session));
        commands.put("pause", () -> new PauseCommand(session));
        commands.put("tree", () -> new TreeCommand(session));
        commands.put("top", () -> new TopCommand(session));
        commands.put("explain", () -> new ExplainCommand(session));
        commands.put("doctor", () -> new DoctorCommand(session));
        return commands;
    }

    static CommandLine commandLine(Terminal terminal, List<String> args) {
        RootCommand root = new RootCommand();
        CommandLine commandLine = new CommandLine(root);
        Map<String, Supplier<Object>> commands = commands(terminal, root);
        // Reflecting over every command would be most of a short command's start-up time.
        if (args.stream().anyMatch(commands::containsKey)) {
            commands.keySet().retainAll(args);
        }
        commands.forEach((name, command) -> commandLine.addSubcommand(name, command.get()));
        return commandLine
                .setOut(new PrintWriter(terminal.out(), true, UTF_8))
                .setErr(new PrintWriter(terminal.err(), true, UTF_8))
                .registerConverter(Duration.class, new DurationConverter())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpWidth(100)
                .setParameterExceptionHandler(new Errors(terminal))
                .setExecutionExceptionHandler(new Errors(terminal));
    }

    /** Not lambdas, which keep Picocli's interfaces out of the class-data archive, and so have every jar opened. */
    private record Errors(Terminal terminal)
            implements CommandLine.IParameterExceptionHandler, CommandLine.IExecutionExceptionHandler {
        @Override
        public int handleParseException(ParameterException problem, String[] args) {
            terminal.error(String.valueOf(problem.getMessage()));
            UnmatchedArgumentException.printSuggestions(problem, terminal.err());
            terminal.notice("See '" + problem.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
            return problem.getCommandLine().getCommandSpec().exitCodeOnInvalidInput();
        }

        @Override
        public int handleExecutionException(Exception problem, CommandLine command, CommandLine.ParseResult parsed)
                throws Exception {
            if (problem instanceof RuntimeException && !(problem instanceof UncheckedIOException)) {
                throw problem; // a bug, whose report needs the stack trace
            }
            terminal.out().flush();
            terminal.error(Failures.describe(problem));
            return problem instanceof Refusal refusal && refusal.isBadInput()
                    ? Subcommand.BAD_INPUT
                    : Subcommand.FAILED;
        }
    }
}
