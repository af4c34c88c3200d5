package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.ExitStatus;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** One run under a shim, which this agent or an earlier one started. */
final class HostRun implements Run {
    /** How long an end waits for the last of the output to reach the log. */
    private static final Duration LOG_TIMEOUT = Duration.ofSeconds(2);

    /** The shim reads the time of an exit from /proc/uptime, which rounds down to this. */
    private static final long UPTIME_STEP_MILLIS = 10;

    private static final int MAX_MESSAGE_BYTES = 2048;
    private static final int MAX_MESSAGE_LINES = 80;

    /** How often, a second apart, an exit code is looked for in a folder that cannot be listed. */
    private static final int MARK_ATTEMPTS = 60;

    private final Host host;
    private final RunRecords records;
    private final TerminationFiles messages;
    private final RunRecord run;
    private final RunFiles files;
    private final List<String> warnings;

    HostRun(Host host, RunRecords records, TerminationFiles messages, RunRecord run, List<String> warnings) {
        this.host = host;
        this.records = records;
        this.messages = messages;
        this.run = run;
        this.files = RunFiles.of(host.folder(), run.id());
        this.warnings = List.copyOf(warnings);
    }

    RunRecord record() {
        return run;
    }

    /** Whether it may have been running at some time in this span. */
    boolean ranBetween(Instant from, Instant to) throws IOException {
        OptionalLong ended =
                records.exitMark(run.id()).map(RunFiles.ExitMark::bootMillis).orElse(OptionalLong.empty());
        return isOfThisBoot()
                && !run.startedAt().wall().isAfter(to)
                && (ended.isEmpty()
                        || !finishedAt(ended)
                                .wall()
                                .plusMillis(UPTIME_STEP_MILLIS)
                                .isBefore(from));
    }

    @Override
    public ContainerId id() {
        return run.id();
    }

    @Override
    public String revision() {
        return run.revision();
    }

    @Override
    public Moment startedAt() {
        return run.startedAt();
    }

    @Override
    public OptionalInt pid() {
        return isOfThisBoot() && host.processes().isAlive(run.main())
                ? OptionalInt.of(run.main().pid())
                : OptionalInt.empty();
    }

    @Override
    public OptionalInt uncheckedPid() {
        return OptionalInt.of(run.main().pid());
    }

    @Override
    public List<String> warnings() {
        return warnings;
    }

    @Override
    public boolean isOfThisBoot() {
        return run.bootId().equals(host.clock().bootId());
    }

    @Override
    public CompletableFuture<End> watch() {
        CompletableFuture<End> end = new CompletableFuture<>();
        if (!isOfThisBoot()) {
            finish(end, Optional.empty(), 1);
            return end;
        }
        // The workload is waited for as well, because it goes on if someone kills its shim. Whatever goes wrong with
        // the log, the exit code is still read.
        CompletableFuture<Optional<ExitStatus>> exit =
                exitOf(run.shim()).thenCombine(exitOf(run.main()), (shimStatus, ignored) -> shimStatus);
        var unused = exit.thenComposeAsync(shimStatus -> drainLog(), host.workers())
                .whenCompleteAsync((drained, failure) -> finish(end, exit.join(), MARK_ATTEMPTS), host.workers());
        return end;
    }

    private CompletableFuture<Optional<ExitStatus>> exitOf(ProcessId process) {
        CompletableFuture<Optional<ExitStatus>> exit = new CompletableFuture<>();
        host.processes().onExit(process, exit::complete);
        return exit;
    }

    /** The logger ends when the last process that holds the output does, so what the workload left is killed first. */
    private CompletableFuture<Optional<ExitStatus>> drainLog() {
        try {
            if (!run.cgroup().isEmpty()) {
                host.cgroups().kill(CgroupPath.of(run.cgroup()));
            }
        } catch (KernelException e) {
            // The loop kills the cgroup again before it removes it, and reports what goes wrong then.
        }
        CompletableFuture<Optional<ExitStatus>> drained = exitOf(run.logger());
        host.watcher().after(LOG_TIMEOUT, () -> drained.complete(Optional.empty()));
        return drained;
    }

    private void finish(CompletableFuture<End> end, Optional<ExitStatus> shimStatus, int attemptsLeft) {
        Optional<RunFiles.ExitMark> mark;
        try {
            mark = records.exitMark(run.id());
        } catch (IOException | UncheckedIOException e) {
            // The agent may be out of descriptors or memory for a moment, and this is an adopted shim's only exit code.
            if (shimStatus.isEmpty() && attemptsLeft > 1) {
                host.watcher()
                        .after(
                                Duration.ofSeconds(1),
                                () -> host.workers().execute(() -> finish(end, shimStatus, attemptsLeft - 1)));
                return;
            }
            mark = Optional.empty();
        }
        // The shim exits as the workload did, which tells its parent the code even when the disk takes no mark.
        OptionalInt code = mark.map(RunFiles.ExitMark::code)
                .or(() -> shimStatus.filter(ExitStatus.Exited.class::isInstance).map(ExitStatus::code))
                .map(OptionalInt::of)
                .orElse(OptionalInt.empty());
        Moment at = finishedAt(mark.map(RunFiles.ExitMark::bootMillis).orElse(OptionalLong.empty()));
        end.complete(withMessage(code, at));
    }

    private End withMessage(OptionalInt code, Moment at) {
        try {
            String written = messages.read(run, at);
            if (!written.isEmpty() || !run.message().fallBackToLog() || code.orElse(1) == 0) {
                return new End(code, at, written);
            }
            ByteArrayOutputStream tail = new ByteArrayOutputStream();
            LogReader.copy(files, LogQuery.tail(MAX_MESSAGE_LINES), MAX_MESSAGE_BYTES, () -> false, tail);
            return new End(code, at, tail.toString(UTF_8), false, true);
        } catch (IOException | RuntimeException e) {
            return new End(code, at, "cannot read the termination message: " + Failures.describe(e), false, true);
        }
    }

    private Moment finishedAt(OptionalLong markedBootMillis) {
        Moment base = isOfThisBoot() ? host.clock().now() : run.startedAt();
        long bootMillis = markedBootMillis.orElse(base.bootMillis());
        Moment marked = Moment.later(run.startedAt(), base.plus(Duration.ofMillis(bootMillis - base.bootMillis())));
        return isOfThisBoot() ? Moment.earlier(marked, base) : marked;
    }

    @Override
    public void signal(Signal signal) throws IOException {
        if (isOfThisBoot()) {
            rejoinSimulatedCgroup();
            host.processes().signal(run.main(), signal);
        }
    }

    /**
     * A simulated kernel starts empty, and finds a process's children only while that lives. The loop puts an adopted
     * process back, but not while its pod is paused.
     */
    private void rejoinSimulatedCgroup() {
        try {
            if (host.simulated() && !run.cgroup().isEmpty() && pid().isPresent()) {
                host.cgroups().create(CgroupPath.of(run.cgroup()));
                host.cgroups().attach(CgroupPath.of(run.cgroup()), run.main().pid());
            }
        } catch (KernelException ended) {
            // Its exit is about to be seen.
        }
    }

    @Override
    public boolean isBeingKilled() {
        return !isOfThisBoot() || host.processes().isBeingKilled(run.main());
    }

    @Override
    public CompletableFuture<ExecResult> execQuietly(List<String> command) {
        return newExec().quietly(command);
    }

    @Override
    public int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) throws IOException {
        if (streams.terminal().isPresent()) {
            throw Refusal.of("exec in a host pod cannot allocate a terminal; run the command without one");
        }
        return newExec().attached(command, streams, hangUp);
    }

    private HostExec newExec() {
        rejoinSimulatedCgroup();
        return new HostExec(host, messages, run);
    }
}
