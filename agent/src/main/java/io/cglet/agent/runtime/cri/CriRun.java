package io.cglet.agent.runtime.cri;

import com.google.protobuf.ByteString;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** One run of a container from an image. The kernel tells when it ends, and the runtime is then asked how. */
final class CriRun implements Run {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(10);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    /** Short, since a container's memory limit cannot rise while an update is under way. */
    private static final Duration UPDATE_TIMEOUT = Duration.ofSeconds(30);

    private static final int MAX_EXEC_OUTPUT_BYTES = 10 << 10;

    private final CriHost host;
    private final CriClient client;
    private final CriRuns runs;
    private volatile CriRunRecord record;

    /** A busy runtime dates an exit later than the kernel told of it, which would lengthen the back-off. */
    private volatile Optional<Moment> exitSeenAt = Optional.empty();

    /** The last error that was reported, by what was being tried. */
    private final Map<String, String> reported = new ConcurrentHashMap<>();

    CriRun(CriHost host, CriClient client, CriRuns runs, CriRunRecord record) {
        this.host = host;
        this.client = client;
        this.runs = runs;
        this.record = record;
    }

    /** If the runtime falls silent, or cannot give the status, the container may be running, and {@link #watch} finds out. */
    CompletableFuture<Void> start() {
        return startContainer()
                .thenCompose(started -> status().thenAccept(this::noteStart).exceptionally(leftToWatch -> {
                    save(this::withWeight); // before the loop writes its own
                    return null;
                }))
                .exceptionallyCompose(failure -> {
                    if (CriClient.isUnanswered(failure)) {
                        return CompletableFuture.completedFuture(null);
                    }
                    OptionalInt code = OptionalInt.of(Exit.START_ERROR_CODE);
                    End end = new End(code, host.clock().now(), Failures.describe(failure), false, true);
                    save(it -> it.ended(end));
                    return CompletableFuture.failedFuture(failure);
                });
    }

    private CompletableFuture<?> startContainer() {
        var request = Cri.StartContainerRequest.newBuilder().setContainerId(record.criId());
        return client.call(Calls.START_CONTAINER, request.build());
    }

    private CompletableFuture<Cri.ContainerStatusResponse> status() {
        var request = Cri.ContainerStatusRequest.newBuilder().setContainerId(record.criId());
        return client.call(Calls.CONTAINER_STATUS, request.setVerbose(true).build());
    }

    private void noteStart(Cri.ContainerStatusResponse status) {
        long nanos = status.getStatus().getStartedAtNanos();
        Optional<ProcessId> main = Io.get(() -> host.processIn(record.cgroup(), status.getInfoMap()));
        Cri.LinuxContainerUser user = status.getStatus().getUser().getLinux();
        save(it -> {
            CriRunRecord started = withWeight(it.started(nanos > 0 ? momentOf(nanos) : it.startedAt(), main));
            return status.getStatus().getUser().hasLinux()
                    ? started.runningAs(new RuntimeIds.User(
                            user.getUid(), user.getGid(), List.copyOf(user.getSupplementalGroupsList())))
                    : started;
        });
    }

    private CriRunRecord withWeight(CriRunRecord run) {
        return run.resources()
                .map(told -> run.withObservedWeight(new CpuShares(told.cpuShares()), host.reader()))
                .orElse(run);
    }

    /** The record of a run that has ended is final, and its folder may be gone. */
    synchronized void save(UnaryOperator<CriRunRecord> change) {
        if (record.end().isEmpty()) {
            record = change.apply(record);
            runs.update(record);
        }
    }

    /** Once for each different error. That the runtime is down is reported for the node, and not for each container. */
    private void report(String reason, String attempt, Throwable failure) {
        String error = Failures.describe(failure);
        if (!CriClient.is(failure, GrpcStatus.Code.UNAVAILABLE) && !error.equals(reported.put(attempt, error))) {
            host.warn(id(), reason, "The container runtime could not " + attempt + ": " + error);
        }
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
        askAfter(record.main().map(this::exitOfMain).orElseGet(() -> host.after(Duration.ZERO)), FIRST_PAUSE, end);
        return end;
    }

    private CompletableFuture<Void> exitOfMain(ProcessId main) {
        return host.exitOf(main)
                .thenRun(() -> exitSeenAt = Optional.of(host.clock().now()));
    }

    /** The runtime hears of an exit a moment after the kernel tells of it, or when it is back. */
    private void askAfter(CompletableFuture<Void> due, Duration pause, CompletableFuture<End> end) {
        var unused = due.thenCompose(now -> status())
                .thenCompose(this::endOf)
                .exceptionally(failure -> {
                    if (CriClient.is(failure, GrpcStatus.Code.NOT_FOUND)) {
                        return Optional.of(new End(
                                OptionalInt.empty(),
                                host.clock().now(),
                                "The container runtime no longer knows the container"));
                    }
                    if (pause.equals(LONGEST_PAUSE)) { // an error that clears sooner is not reported
                        report(
                                "FailedSync",
                                "start the container or report its status (cglet keeps retrying)",
                                failure);
                    }
                    return Optional.empty();
                })
                .thenAccept(found -> {
                    if (found.isPresent()) {
                        save(it -> it.ended(found.get()));
                        end.complete(found.get());
                    } else if (pid().isPresent()) {
                        askAfter(exitOfMain(record.main().orElseThrow()), FIRST_PAUSE, end);
                    } else {
                        askAfter(
                                host.after(pause), Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE)), end);
                    }
                })
                .exceptionally(bug -> {
                    end.completeExceptionally(bug);
                    return null;
                });
    }

    private CompletableFuture<Optional<End>> endOf(Cri.ContainerStatusResponse answer) {
        Cri.ContainerState state = answer.getStatus().getState();
        if (state == Cri.ContainerState.CREATED) { // the last agent died before it could start it
            return startContainer().thenApply(started -> Optional.empty());
        }
        if (state == Cri.ContainerState.UNKNOWN) { // a stop makes containerd settle what became of it
            return stop(0).thenApply(stopped -> Optional.empty());
        }
        if (state == Cri.ContainerState.RUNNING && record.main().isEmpty()) {
            noteStart(answer);
        }
        return CompletableFuture.completedFuture(Optional.of(answer.getStatus())
                .filter(it -> state == Cri.ContainerState.EXITED)
                .map(this::exitOf));
    }

    /** For a code that is lost, containerd gives the reason Unknown and CRI-O gives -1. */
    private End exitOf(Cri.ContainerStatus status) {
        CriTerminationMessage message = status.getMessage().isEmpty()
                ? CriTerminationMessage.read(
                        host, record.id(), status.getExitCode() != 0 && record.messageFallsBackToLog())
                : new CriTerminationMessage(status.getMessage(), true);
        return new End(
                status.getReason().equals("Unknown") || status.getExitCode() < 0
                        ? OptionalInt.empty()
                        : OptionalInt.of(status.getExitCode()),
                exitSeenAt.stream().reduce(momentOf(status.getFinishedAtNanos()), Moment::earlier),
                message.text(),
                status.getReason().equals(Exit.OOM_KILLED),
                message.isLog());
    }

    @Override
    public boolean hasQuadraticWeight() {
        return record.quadraticWeight();
    }

    @Override
    public boolean needsUpdate(CgroupSettings settings) {
        return record.end().isEmpty() && !record.resources().equals(Optional.of(ContainerResources.of(settings)));
    }

    @Override
    public CompletableFuture<Void> update(CgroupSettings settings) {
        ContainerResources resources = ContainerResources.of(settings);
        var request = Cri.UpdateContainerResourcesRequest.newBuilder().setId(record.criId());
        return Futures.submit(
                        host.workers(),
                        () -> host.unifiedSettings(record.cgroup().parent()))
                .thenApply(possible ->
                        request.setLinux(resources.forUpdate(possible)).build())
                .thenCompose(update -> client.call(Calls.UPDATE_RESOURCES, update, UPDATE_TIMEOUT))
                .thenRun(() -> save(it -> withWeight(it.withResources(resources))))
                .whenComplete((done, failure) -> {
                    if (failure != null && pid().isPresent()) {
                        report(
                                "FailedSync",
                                "update the container's resources (its cgroup already has the new limits)",
                                failure);
                    }
                });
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

    /**
     * The loop keeps the grace period, so the runtime is given one that never ends. Only it knows the image's own signal.
     * The manifest's is sent directly, since an older runtime would send the image's in its place.
     */
    @Override
    public void signal(Signal signal) throws IOException {
        boolean direct = signal.equals(Signal.KILL)
                || (record.hasStopSignal() && record.main().isPresent());
        if (!direct && client.isConnected()) {
            var unused = stop(Integer.MAX_VALUE).whenComplete((stopped, failure) -> {
                // A runtime that fell silent has most likely sent the signal, and a second one hurries many programs.
                if (failure != null && !CriClient.isUnanswered(failure) && pid().isPresent()) {
                    report("FailedKillPod", "stop the container (cglet signals its process directly instead)", failure);
                    Io.run(() -> signalDirectly(signal));
                }
            });
        } else {
            signalDirectly(signal);
        }
    }

    private void signalDirectly(Signal signal) throws IOException {
        if (record.main().isPresent() && isOfThisBoot()) {
            host.processes().signal(record.main().get(), signal);
        }
    }

    private CompletableFuture<?> stop(long timeoutSeconds) {
        var request =
                Cri.StopContainerRequest.newBuilder().setId(record.criId()).setTimeoutSeconds(timeoutSeconds);
        return client.callWithoutDeadline(Calls.STOP_CONTAINER, request.build());
    }

    @Override
    public boolean isBeingKilled() {
        return !isOfThisBoot()
                || record.main().map(host.processes()::isBeingKilled).orElse(true);
    }

    @Override
    public CompletableFuture<ExecResult> execQuietly(List<String> command) {
        var request = Cri.ExecSyncRequest.newBuilder().setId(record.criId()).addAllCommand(command);
        CompletableFuture<Cri.ExecSyncResponse> call = client.callWithoutDeadline(Calls.EXEC_SYNC, request.build());
        CompletableFuture<ExecResult> result = call.thenApply(answer -> {
            ByteString output = answer.getStdout().concat(answer.getStderr());
            ByteString kept = output.substring(0, Math.min(output.size(), MAX_EXEC_OUTPUT_BYTES));
            return new ExecResult(answer.getExitCode(), kept.toStringUtf8());
        });
        var unused = result.whenComplete((done, failure) -> call.cancel(true));
        return result;
    }

    @Override
    public int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) throws IOException {
        boolean tty = streams.terminal().isPresent();
        StreamRequest request = new StreamRequest(command, true, true, !tty, tty);
        return RemoteCommand.run(StreamUrls.ofContainer(client, record.ids(), request), streams, hangUp);
    }

    /** To the streaming server, no command means the main process. */
    @Override
    public void attach(Streams streams, CompletableFuture<?> hangUp) throws IOException {
        exec(List.of(), streams, hangUp);
    }
}
