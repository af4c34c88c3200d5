package io.cglet.agent.runtime.host;

import io.cglet.agent.control.Refusal;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.ExitStatus;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** One run under a shim, which this agent or an earlier one started. */
final class HostRun implements Run {
    /** How long an end waits for the last of the output to reach the log. */
    private static final Duration LOG_PATIENCE = Duration.ofSeconds(2);

    private final Host host;
    private final RunRecord run;
    private final RunFiles files;
    private final List<String> warnings;

    HostRun(Host host, RunRecord run, List<String> warnings) {
        this.host = host;
        this.run = run;
        this.files = RunFiles.of(host.folder(), run.id());
        this.warnings = List.copyOf(warnings);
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
        if (!isOfThisBoot()) {
            return CompletableFuture.completedFuture(end(Optional.empty()));
        }
        // The workload is waited for as well, because it goes on if someone kills its shim.
        return exitOf(run.shim())
                .thenCombine(exitOf(run.main()), (shimStatus, ignored) -> shimStatus)
                .thenComposeAsync(shimStatus -> drainLog().thenApply(drained -> shimStatus), host.workers())
                .thenApplyAsync(this::end, host.workers());
    }

    private CompletableFuture<Optional<ExitStatus>> exitOf(ProcessId process) {
        CompletableFuture<Optional<ExitStatus>> exit = new CompletableFuture<>();
        host.processes().onExit(process, exit::complete);
        return exit;
    }

    /** The logger ends when the last process that holds the output does, so what the workload left is killed first. */
    private CompletableFuture<Optional<ExitStatus>> drainLog() {
        try {
            host.cgroups().kill(CgroupPath.of(run.cgroup()));
        } catch (KernelException e) {
            // The loop kills the cgroup again before it removes it, and reports what goes wrong then.
        }
        CompletableFuture<Optional<ExitStatus>> drained = exitOf(run.logger());
        host.watcher().after(LOG_PATIENCE, () -> drained.complete(Optional.empty()));
        return drained;
    }

    private End end(Optional<ExitStatus> shimStatus) {
        Optional<RunFiles.ExitMark> mark;
        try {
            mark = files.exitMark();
        } catch (IOException e) {
            mark = Optional.empty();
        }
        // The shim exits as the workload did, which tells its parent the code even when the disk takes no mark.
        OptionalInt code = mark.map(RunFiles.ExitMark::code)
                .or(() -> shimStatus.filter(ExitStatus.Exited.class::isInstance).map(ExitStatus::code))
                .map(OptionalInt::of)
                .orElse(OptionalInt.empty());
        Moment at = finishedAt(mark.map(RunFiles.ExitMark::bootMillis).orElse(OptionalLong.empty()));
        return new End(code, at, run.message().read(run, files, at, code.orElse(1) != 0));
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
            host.processes().signal(run.main(), signal);
        }
    }

    @Override
    public boolean isBeingKilled() {
        return !isOfThisBoot() || host.processes().isBeingKilled(run.main());
    }

    @Override
    public CompletableFuture<ExecResult> execQuietly(List<String> command) {
        return new HostExec(host, run).quietly(command);
    }

    @Override
    public int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) throws IOException {
        if (streams.terminal().isPresent()) {
            throw Refusal.of("a host pod's command gets no terminal");
        }
        return new HostExec(host, run).attached(command, streams, hangUp);
    }
}
