package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.cglet.agent.lifecycle.Exit;
import io.cglet.agent.lifecycle.RuntimeIds;
import io.cglet.agent.loop.Io;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import io.grpc.Status;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** One run of a container from an image. The kernel tells when it ends, and the runtime is then asked how. */
final class CriRun implements Run {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(10);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);
    private static final int MAX_MESSAGE_BYTES = 4096;
    private static final int MAX_LOG_BYTES = 2048;
    private static final int MAX_LOG_LINES = 80;
    private static final int MAX_EXEC_OUTPUT_BYTES = 10 << 10;

    private final CriHost host;
    private final CriClient client;
    private final CriRuns runs;
    private volatile CriRunRecord record;

    CriRun(CriHost host, CriClient client, CriRuns runs, CriRunRecord record) {
        this.host = host;
        this.client = client;
        this.runs = runs;
        this.record = record;
    }

    /** If the runtime falls silent, the container may be running, and {@link #watch} finds out. */
    CompletableFuture<Void> start() {
        return client.call(Calls.START_CONTAINER, Calls.text(record.criId()))
                .thenCompose(started -> status())
                .thenAccept(this::noteStart)
                .exceptionallyCompose(failure -> {
                    if (CriClient.isSilence(failure)) {
                        return CompletableFuture.completedFuture(null);
                    }
                    save(record.ended(new End(
                            OptionalInt.of(Exit.START_ERROR_CODE),
                            host.clock().now(),
                            Failures.describe(failure),
                            false,
                            true)));
                    return CompletableFuture.failedFuture(failure);
                });
    }

    private CompletableFuture<Cri.ContainerStatus> status() {
        return client.call(Calls.CONTAINER_STATUS, Calls.inDetail(record.criId()));
    }

    private void noteStart(Cri.ContainerStatus status) {
        long nanos = status.getStatus().getStartedAtNanos();
        save(record.started(
                nanos > 0 ? momentOf(nanos) : record.startedAt(),
                Io.get(() -> host.processIn(record.cgroup(), status.getInfoMap()))));
    }

    private void save(CriRunRecord next) {
        record = next;
        runs.update(next);
    }

    /** The runtime's times are the wall clock's, which may have been set since. */
    private Moment momentOf(long epochNanos) {
        Moment now = host.clock().now();
        return Moment.later(
                record.startedAt(),
                Moment.earlier(now, now.plus(Duration.ofMillis(epochNanos / 1_000_000 - now.epochMillis()))));
    }

    @Override
    public CompletableFuture<End> watch() {
        if (record.end().isPresent() || !isOfThisBoot()) {
            return CompletableFuture.completedFuture(
                    record.end().orElse(new End(OptionalInt.empty(), record.startedAt(), "")));
        }
        runs.follow(record);
        CompletableFuture<End> end = new CompletableFuture<>();
        askAfter(record.main().map(host::exitOf).orElseGet(() -> host.after(Duration.ZERO)), FIRST_PAUSE, end);
        return end;
    }

    /** The runtime hears of an exit a moment after the kernel tells of it, or when it is back. */
    private void askAfter(CompletableFuture<Void> due, Duration pause, CompletableFuture<End> end) {
        var unused = due.thenCompose(now -> status())
                .thenApply(this::endOf)
                .exceptionally(failure -> CriClient.is(failure, Status.Code.NOT_FOUND)
                        ? Optional.of(new End(
                                OptionalInt.empty(),
                                host.clock().now(),
                                "The container runtime no longer knows the container"))
                        : Optional.empty())
                .thenAccept(found -> {
                    if (found.isPresent()) {
                        save(record.ended(found.get()));
                        end.complete(found.get());
                    } else if (pid().isPresent()) {
                        askAfter(host.exitOf(record.main().orElseThrow()), FIRST_PAUSE, end);
                    } else {
                        askAfter(
                                host.after(pause), Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE)), end);
                    }
                });
    }

    private Optional<End> endOf(Cri.ContainerStatus answer) {
        Cri.ContainerStatus.Details status = answer.getStatus();
        if (status.getState() == Cri.ContainerStatus.State.CREATED) {
            var unused = client.call(
                    Calls.START_CONTAINER, Calls.text(record.criId())); // the last agent died before it could
        } else if (status.getState() == Cri.ContainerStatus.State.RUNNING
                && record.main().isEmpty()) {
            noteStart(answer);
        } else if (status.getState() == Cri.ContainerStatus.State.UNKNOWN) {
            stop(0); // this makes containerd settle what became of it
        }
        if (status.getState() != Cri.ContainerStatus.State.EXITED) {
            return Optional.empty();
        }
        TerminationMessage message = status.getMessage().isEmpty()
                ? terminationMessage(status.getExitCode() != 0)
                : new TerminationMessage(status.getMessage(), true);
        return Optional.of(new End(
                status.getReason().equals("Unknown") ? OptionalInt.empty() : OptionalInt.of(status.getExitCode()),
                momentOf(status.getFinishedAtNanos()),
                message.text(),
                status.getReason().equals(Exit.OOM_KILLED),
                message.isLog()));
    }

    private record TerminationMessage(String text, boolean isLog) {}

    private TerminationMessage terminationMessage(boolean failed) {
        CriFiles files = CriFiles.of(host.stateDir(), record.id());
        try (InputStream in = Files.newInputStream(files.terminationMessage())) {
            byte[] written = in.readNBytes(MAX_MESSAGE_BYTES);
            if (written.length > 0 || !failed || !record.messageFallsBackToLog()) {
                return new TerminationMessage(new String(written, UTF_8), false);
            }
            ByteArrayOutputStream tail = new ByteArrayOutputStream();
            new CriLogReader(files, LogQuery.tail(MAX_LOG_LINES)).copy(() -> false, tail);
            int length = Math.min(tail.size(), MAX_LOG_BYTES);
            return new TerminationMessage(new String(tail.toByteArray(), tail.size() - length, length, UTF_8), true);
        } catch (IOException e) {
            return new TerminationMessage("cannot read the termination message: " + Failures.describe(e), false);
        }
    }

    @Override
    public ContainerId id() {
        return record.id();
    }

    @Override
    public Optional<RuntimeIds> ids() {
        return Optional.of(record.ids());
    }

    @Override
    public String address() {
        return record.address();
    }

    @Override
    public String revision() {
        return record.revision();
    }

    @Override
    public Moment startedAt() {
        return record.startedAt();
    }

    @Override
    public boolean isOfThisBoot() {
        return record.bootId().equals(host.clock().bootId());
    }

    @Override
    public OptionalInt pid() {
        return record.main().stream()
                .filter(main -> isOfThisBoot() && host.processes().isAlive(main))
                .mapToInt(ProcessId::pid)
                .findFirst();
    }

    @Override
    public OptionalInt uncheckedPid() {
        return record.main().stream().mapToInt(ProcessId::pid).findFirst();
    }

    @Override
    public List<String> warnings() {
        return List.of();
    }

    /** The loop keeps the grace period, so the runtime is given one that never ends. Only it knows the image's own signal. */
    @Override
    public void signal(Signal signal) throws IOException {
        if (!signal.equals(Signal.KILL) && client.isConnected()) {
            stop(Integer.MAX_VALUE);
        } else if (record.main().isPresent() && isOfThisBoot()) {
            host.processes().signal(record.main().get(), signal);
        }
    }

    private void stop(long timeoutSeconds) {
        var unused = client.callPatiently(
                Calls.STOP_CONTAINER,
                Cri.StopContainer.newBuilder()
                        .setId(record.criId())
                        .setTimeoutSeconds(timeoutSeconds)
                        .build());
    }

    @Override
    public boolean isBeingKilled() {
        return !isOfThisBoot()
                || record.main().map(host.processes()::isBeingKilled).orElse(true);
    }

    @Override
    public CompletableFuture<ExecResult> execQuietly(List<String> command) {
        CompletableFuture<Cri.ExecResult> call = client.callPatiently(
                Calls.EXEC_SYNC,
                Cri.ExecSync.newBuilder()
                        .setId(record.criId())
                        .addAllCommand(command)
                        .build());
        CompletableFuture<ExecResult> result = call.thenApply(answer -> {
            ByteString output = answer.getStdout().concat(answer.getStderr());
            return new ExecResult(
                    answer.getExitCode(),
                    output.substring(0, Math.min(output.size(), MAX_EXEC_OUTPUT_BYTES))
                            .toStringUtf8());
        });
        var unused = result.whenComplete((done, failure) -> call.cancel(true));
        return result;
    }

    @Override
    public int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) throws IOException {
        boolean tty = streams.terminal().isPresent();
        return RemoteCommand.run(
                StreamUrls.ofContainer(client, record.ids(), new StreamRequest(command, true, true, !tty, tty)),
                streams,
                hangUp);
    }
}
