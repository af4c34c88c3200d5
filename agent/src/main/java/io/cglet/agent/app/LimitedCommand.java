package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.inspect.CommandUsage;
import io.cglet.agent.policy.resources.CommandLimits;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.process.Caller;
import io.cglet.cgroupfs.process.ExitStatus;
import io.cglet.cgroupfs.process.ForegroundChild;
import io.cglet.cgroupfs.process.Program;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.stats.CgroupLimits;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.subtree.CommandCgroup;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Runs one command in the foreground under limits, with no agent. */
public final class LimitedCommand {
    private final CommandCgroup cgroup;
    private final CgroupSettings settings;
    private long startNanos;

    private LimitedCommand(CommandCgroup cgroup, CgroupSettings settings) {
        this.cgroup = cgroup;
        this.settings = settings;
    }

    /**
     * Returns when the command has ended and its cgroup has been dealt with.
     *
     * @param report gets the lines on what it used. A failure after its end is such a line too, so that the exit
     *     status stays the command's
     * @throws IOException if the command has not run
     */
    public static ExitStatus run(
            CommandLimits limits, Program program, Caller caller, boolean simulated, Consumer<String> report)
            throws IOException {
        Optional<ExitStatus> status = Optional.empty();
        try (Watcher watcher = new Watcher();
                CommandCgroup cgroup = simulated
                        ? CommandCgroup.simulated(
                                new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine()), watcher)
                        : CommandCgroup.claim(watcher)) {
            LimitedCommand command = new LimitedCommand(cgroup, enforce(limits, cgroup));
            status = Optional.of(ForegroundChild.run(program, caller, command::start));
            List<String> usage = command.usage();
            (simulated ? List.of("simulated: no limit was enforced and nothing was measured") : usage).forEach(report);
        } catch (IOException | UncheckedIOException e) {
            if (status.isEmpty()) {
                throw e;
            }
            report.accept("warning: " + Failures.describe(e));
        }
        return status.get();
    }

    /** Writes the values and reads them back. */
    static CgroupSettings enforce(CommandLimits limits, CommandCgroup cgroup) throws IOException {
        Cgroups cgroups = cgroup.cgroups();
        CgroupSettings settings = limits.settings(
                cgroups.version(),
                Machine.detect().pageSize(),
                BlockDevices::diskOf,
                cgroups.reader()
                        .limits(cgroup.path().parent())
                        .orElse(CgroupLimits.NONE)
                        .io());
        Convergence result = cgroups.converge(List.of(new CgroupTarget(cgroup.path(), settings)));
        Map<String, String> refusals = new LinkedHashMap<>();
        result.failures()
                .forEach(failure -> refusals.putIfAbsent(
                        failure.setting().map(CommandLimits::optionOf).orElse("the limits"), failure.message()));
        result.heldBack()
                .forEach(held -> refusals.putIfAbsent(
                        CommandLimits.optionOf(Setting.MEMORY_MAX),
                        "the empty cgroup already uses more; raise the limit"));
        if (!refusals.isEmpty()) {
            throw Refusal.of(refusals.entrySet().stream()
                    .map(refusal -> "cannot enforce " + refusal.getKey() + ": " + refusal.getValue())
                    .collect(Collectors.joining("\n")));
        }
        return settings;
    }

    private void start(int pid) throws IOException {
        cgroup.enter(pid);
        startNanos = System.nanoTime();
    }

    private List<String> usage() throws IOException {
        Duration elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
        int leftRunning = cgroup.commandEnded();
        CgroupReader reader = cgroup.cgroups().reader();
        Optional<CgroupStats> stats = reader.stats(cgroup.path());
        Optional<Counters> counters = cgroup.cgroups().counters(cgroup.path());
        if (stats.isEmpty() || counters.isEmpty()) {
            throw new IOException("what the command used is unknown, because something removed " + cgroup.path());
        }
        Map<BlockDevice, String> diskNames =
                settings.ioLimits().keySet().stream().collect(Collectors.toMap(disk -> disk, reader::nameOf));
        return new CommandUsage(settings, elapsed, stats.get(), counters.get(), diskNames, leftRunning).lines();
    }
}
