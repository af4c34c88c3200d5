package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.cgroupfs.stats.ProcessReader;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Whether the container runtime can be used. Checked every 10 s, each second while it cannot, and when it hangs up. */
final class RuntimeHealth {
    private static final Duration HEALTHY_PERIOD = Duration.ofSeconds(10);
    private static final Duration UNHEALTHY_PERIOD = Duration.ofSeconds(1);
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** For how long a check answers for what can change while the runtime runs, such as its network. */
    private static final Duration FRESH_FOR = Duration.ofSeconds(3);

    private final CriHost host;
    private final CriClient client;
    private final boolean systemdDriver;
    private final ProcessReader processes;
    private RuntimeStatus condition;
    private CompletableFuture<RuntimeFacts> lastCheck =
            CompletableFuture.failedFuture(new IOException("not asked yet"));
    private Moment checkedAt;
    private Moment lastDownAt;
    private boolean factsInDoubt;
    private volatile boolean stopped;

    RuntimeHealth(CriHost host, CriClient client, boolean systemdDriver) {
        this.host = host;
        this.client = client;
        this.systemdDriver = systemdDriver;
        this.processes = ProcessReader.ofThisMachine();
        this.checkedAt = host.clock().now().plus(HEALTHY_PERIOD.negated());
        this.lastDownAt = checkedAt;
        this.condition = new RuntimeStatus(
                Optional.empty(),
                Optional.empty(),
                Optional.of("the container runtime has not answered yet"),
                host.clock().now(),
                Optional.empty(),
                RuntimeStatus.Features.NONE);
    }

    void start() {
        poll();
        client.onLoss(() -> {
            if (!stopped) {
                markDown();
                var unused = checkNow();
            }
        });
    }

    void stop() {
        stopped = true;
    }

    /** While it answers, one cheap call shows whether its conditions have changed. */
    private void poll() {
        if (stopped) {
            return;
        }
        CompletableFuture<RuntimeFacts> polled = known().map(facts -> client.call(
                                Calls.STATUS, Cri.StatusRequest.getDefaultInstance(), TIMEOUT)
                        .handle((status, failure) -> failure == null
                                && status.getConditions().equals(facts.status().getConditions()))
                        .thenCompose(same -> same ? CompletableFuture.completedFuture(facts) : checkNow()))
                .orElseGet(this::checkNow);
        var unused = polled.handle((result, failure) -> failure == null ? HEALTHY_PERIOD : UNHEALTHY_PERIOD)
                .thenCompose(host::after)
                .thenRun(this::poll);
    }

    private synchronized boolean isHealthy() {
        return lastCheck.isDone()
                && !lastCheck.isCompletedExceptionally()
                && condition.notYet().isEmpty();
    }

    private synchronized void markDown() {
        lastDownAt = host.clock().now();
    }

    /** Has the next start ask for the facts again, since they may be why the last one failed. */
    synchronized void doubtFacts() {
        factsInDoubt = true;
    }

    /**
     * The facts, if pods may be started. They are kept for as long as the runtime stays connected. A failure is a {@link NotReady}.
     *
     * @param needsLatest whether the caller depends on what can change without a restart of the runtime
     */
    synchronized CompletableFuture<RuntimeFacts> require(boolean needsLatest) {
        boolean fresh = host.clock().now().isBefore(checkedAt.plus(FRESH_FOR));
        boolean lasting = !needsLatest
                && !factsInDoubt
                && isHealthy()
                && client.isConnected()
                && lastDownAt.isBefore(checkedAt)
                && (fresh
                        || Endpoints.kubeletConflict(client.socket(), processes).isEmpty());
        return (fresh || lasting ? lastCheck : checkNow())
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(new NotReady(
                        "ContainerCreating", "RuntimeNotReady", Failures.describe(failure), UNHEALTHY_PERIOD)));
    }

    private synchronized CompletableFuture<RuntimeFacts> checkNow() {
        if (lastCheck.isDone()) {
            factsInDoubt = false;
            lastCheck = RuntimeFacts.ask(client, TIMEOUT).handle((facts, failure) -> {
                Optional<String> trouble =
                        failure == null ? trouble(facts) : Optional.of(whyUnreachable(client.socket(), failure));
                note(Optional.ofNullable(facts), trouble);
                if (trouble.isPresent()) {
                    throw new UncheckedIOException(new IOException(trouble.get()));
                }
                return facts;
            });
        }
        return lastCheck;
    }

    static String whyUnreachable(Path socket, Throwable failure) {
        if (Files.notExists(socket)) {
            return "no container runtime listens at " + socket + "; install or start containerd (see: cglet doctor)";
        }
        return CriClient.is(failure, GrpcStatus.Code.UNIMPLEMENTED)
                ? "the runtime at " + socket
                        + " does not implement CRI v1; remove \"cri\" from disabled_plugins in /etc/containerd/config.toml"
                : Failures.describe(failure);
    }

    private Optional<String> trouble(RuntimeFacts facts) {
        return facts.lack("RuntimeReady")
                .or(() -> facts.driverMismatch("", systemdDriver))
                .or(() -> Endpoints.kubeletConflict(client.socket(), processes));
    }

    private synchronized void note(Optional<RuntimeFacts> facts, Optional<String> trouble) {
        checkedAt = host.clock().now();
        if (facts.isEmpty()) {
            lastDownAt = checkedAt;
        }
        boolean transitioned = trouble.isPresent() != condition.trouble().isPresent();
        if (!stopped && !trouble.equals(condition.trouble())) {
            EventLog events = host.events();
            trouble.ifPresentOrElse(
                    why -> events.warning(
                            events.node(),
                            "NodeNotReady",
                            "The container runtime is not ready, so pods from images are neither started nor restarted: "
                                    + why),
                    () -> events.normal(events.node(), "NodeReady", facts.orElseThrow() + " is ready"));
        }
        condition = new RuntimeStatus(
                facts.map(it -> it.name() + "://" + it.release()).or(condition::version),
                trouble,
                facts.flatMap(it -> it.lack("NetworkReady"))
                        .map(why -> "the container runtime's network is not ready: " + why),
                transitioned ? checkedAt : condition.since(),
                facts.flatMap(RuntimeFacts::imageFolder).or(condition::imageFolder),
                facts.map(RuntimeFacts::features).orElse(condition.features()));
    }

    /** Empty while the runtime is down, or is being asked. */
    synchronized Optional<RuntimeFacts> known() {
        return lastCheck.isDone() && !lastCheck.isCompletedExceptionally()
                ? Optional.of(lastCheck.join())
                : Optional.empty();
    }

    synchronized RuntimeStatus condition() {
        return condition;
    }

    CompletableFuture<Boolean> hasAnsweredSince(Moment since) {
        // A runtime that hangs and then goes on must not count as one that was healthy.
        return client.call(Calls.VERSION, Cri.VersionRequest.getDefaultInstance(), Duration.ofSeconds(2))
                .handle((version, failure) -> {
                    if (failure != null) {
                        markDown();
                    }
                    synchronized (this) {
                        return lastDownAt.isBefore(since);
                    }
                });
    }
}
