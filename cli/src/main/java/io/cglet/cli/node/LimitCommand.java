package io.cglet.cli.node;

import io.cglet.agent.app.LimitedCommand;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.policy.resources.CommandLimits;
import io.cglet.cgroupfs.process.Caller;
import io.cglet.cgroupfs.process.ExecFailure;
import io.cglet.cgroupfs.process.ExitStatus;
import io.cglet.cgroupfs.process.OwnSignals;
import io.cglet.cgroupfs.process.Program;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet limit}. */
@Command(
        name = "limit",
        description = {
            "Run one command in the foreground under limits, with no manifest and no agent.",
            "The command has the caller's folder, variables, descriptors and terminal. cglet exits as it does, and says on standard error what it used and which limit it hit. As with env, the exit status is 125 if cglet fails, 126 if the command cannot be run, and 127 if it is not found."
        },
        footer = {
            "  cglet limit --cpu 1 --memory 1Gi -- make -j8",
            "  cglet limit --memory 200Mi --pids 50 -- ./untested.sh",
            "  cglet limit --io '/var wbps=20Mi' -- tar -xf backup.tar"
        },
        exitCodeOnInvalidInput = LimitCommand.OWN_FAILURE,
        exitCodeOnExecutionException = LimitCommand.OWN_FAILURE)
public final class LimitCommand extends Subcommand {
    static final int OWN_FAILURE = 125;

    @Option(names = "--cpu", paramLabel = "CORES", description = "The CPU limit, such as 2 or 500m.")
    private @Nullable String cpu;

    @Option(names = "--memory", paramLabel = "BYTES", description = "The memory limit, such as 512Mi or 1Gi.")
    private @Nullable String memory;

    @Option(names = "--pids", paramLabel = "N", description = "The most processes and threads at one time.")
    private @Nullable String pids;

    @Option(
            names = "--io",
            paramLabel = "RULES",
            description =
                    "Limits on disks, as in the cglet/io annotation: '/dev/vdb wbps=2Mi riops=100; /var wiops=500'.")
    private @Nullable String io;

    @Option(names = "--simulate", description = "Use a simulated kernel: the command runs, but no limit is enforced.")
    private boolean simulate;

    @Parameters(
            arity = "1..*",
            paramLabel = "COMMAND",
            parameterConsumer = AllTheRest.class,
            description = "The program and its arguments.")
    private List<String> command = List.of();

    public LimitCommand(Session session) {
        super(session);
    }

    /** As with env, every word after the program's name is the program's. Picocli's stopAtPositional would drop a "--". */
    static final class AllTheRest implements IParameterConsumer {
        @Override
        public void consumeParameters(Stack<String> words, ArgSpec parameter, CommandSpec spec) {
            List<String> rest = new ArrayList<>();
            while (!words.isEmpty()) {
                rest.add(words.pop());
            }
            parameter.setValue(rest);
        }
    }

    @Override
    public Integer call() {
        Terminal terminal = session.terminal();
        try {
            CommandLimits limits = CommandLimits.parse(
                    Optional.ofNullable(cpu),
                    Optional.ofNullable(memory),
                    Optional.ofNullable(pids),
                    Optional.ofNullable(io));
            Caller caller = Caller.recordedIn(terminal.environment())
                    .orElseThrow(() -> Refusal.of("limit has to be started by the cglet script, and not with java"));
            Program program = Program.find(Caller.lastArguments(command.size()), caller);
            ExitStatus status =
                    LimitedCommand.run(limits, program, caller, simulate, line -> terminal.notice("cglet: " + line));
            if (status instanceof ExitStatus.Signaled signaled) {
                OwnSignals.dieOf(signaled.signal());
            }
            return status.code();
        } catch (IOException | UncheckedIOException e) {
            terminal.error(Failures.describe(e));
            return e instanceof ExecFailure failure ? failure.exitCode() : OWN_FAILURE;
        }
    }
}
