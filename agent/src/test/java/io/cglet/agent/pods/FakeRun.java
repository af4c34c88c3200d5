package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** A run whose process is a number. The words of its command say how it behaves; see {@link FakeRuntime}. */
final class FakeRun implements Run {
    final Launch launch;
    final int mainPid;
    private final Moment startedAt;
    private final String bootId;
    private final FakeRuntime runtime;
    private final Optional<RuntimeIds> ids;
    private CompletableFuture<End> watcher = new CompletableFuture<>();
    private Optional<End> end = Optional.empty();

    FakeRun(FakeRuntime runtime, Launch launch, int mainPid, Optional<RuntimeIds> ids) {
        this.ids = ids;
        this.runtime = runtime;
        this.launch = launch;
        this.mainPid = mainPid;
        this.startedAt = runtime.clock.now();
        this.bootId = runtime.clock.bootId();
    }

    String name() {
        return id().pod().name() + "/" + id().container();
    }

    Optional<End> end() {
        return end;
    }

    void exit(int code) {
        finish(OptionalInt.of(code), "");
    }

    void finish(OptionalInt code, String message) {
        finish(code, message, false);
    }

    void finish(OptionalInt code, String message, boolean messageIsLog) {
        if (end.isEmpty()) {
            runtime.processes.exit(mainPid);
            end = Optional.of(new End(code, runtime.clock.now(), message, false, messageIsLog));
            watcher.complete(end.get());
        }
    }

    @Override
    public ContainerId id() {
        return launch.id();
    }

    @Override
    public Optional<RuntimeIds> ids() {
        return ids;
    }

    @Override
    public Moment startedAt() {
        return startedAt;
    }

    @Override
    public OptionalInt pid() {
        return end.isEmpty() ? OptionalInt.of(mainPid) : OptionalInt.empty();
    }

    @Override
    public List<String> warnings() {
        return List.of();
    }

    @Override
    public CompletableFuture<End> watch() {
        watcher = new CompletableFuture<>();
        end.ifPresent(watcher::complete);
        return watcher;
    }

    @Override
    public void signal(Signal signal) {
        runtime.journal.add(signal.name() + " " + name());
        if (signal == Signal.KILL) {
            exit(Exit.KILLED_CODE);
        } else if (!launch.invocation().argv().contains("stubborn")) {
            exit(143);
        }
    }

    @Override
    public boolean isBeingKilled() {
        return end.isPresent();
    }

    @Override
    public CompletableFuture<ExecResult> execQuietly(List<String> command) {
        throw new UnsupportedOperationException("actions go to the test's own runner");
    }

    @Override
    public int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }

    @Override
    public boolean isOfThisBoot() {
        return bootId.equals(runtime.clock.bootId());
    }

    @Override
    public String revision() {
        return launch.revision();
    }
}
