package io.cglet.agent.runtime.cri;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The connection to a container runtime. It is made again by itself. A call's failure is a {@link Failure}. */
final class CriClient {
    /** The message is the runtime's own. */
    static final class Failure extends IOException {
        private static final long serialVersionUID = 1L;

        private final Status.Code code;

        private Failure(Status.Code code, String message) {
            super(message);
            this.code = code;
        }
    }

    private static final Pattern WORD_START = Pattern.compile("(?<=.)(?=[A-Z])");

    private final Path socket;
    private final Supplier<Duration> timeout;
    private final ManagedChannel channel;
    private final Measurements measurements;

    CriClient(Path socket, Supplier<Duration> timeout, Executor executor, Measurements measurements) {
        this.measurements = measurements;
        this.socket = socket;
        this.timeout = timeout;
        this.channel = Rpc.builder(UnixDomainSocketAddress.of(socket), executor).build();
    }

    static boolean is(Throwable failure, Status.Code code) {
        return (failure instanceof CompletionException ? failure.getCause() : failure) instanceof Failure known
                && known.code == code;
    }

    /** Whether the runtime may have done what it was asked, and not been heard. */
    static boolean isUnanswered(Throwable failure) {
        return is(failure, Status.Code.UNAVAILABLE) || is(failure, Status.Code.DEADLINE_EXCEEDED);
    }

    Path socket() {
        return socket;
    }

    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(Rpc<Q, A> rpc, Q question) {
        return call(rpc, question, timeout.get());
    }

    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Rpc<Q, A> rpc, Q question, Duration timeout) {
        return call(rpc, question, CallOptions.DEFAULT.withDeadlineAfter(timeout.toMillis(), TimeUnit.MILLISECONDS));
    }

    /** Waits for as long as it takes, for a runtime that is down too. Cancelling the result ends the call. */
    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> callWithoutDeadline(Rpc<Q, A> rpc, Q question) {
        return call(rpc, question, CallOptions.DEFAULT.withWaitForReady());
    }

    private <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Rpc<Q, A> rpc, Q question, CallOptions options) {
        long start = System.nanoTime();
        CompletableFuture<A> call = rpc.call(channel, options, question);
        CompletableFuture<A> answer = call.exceptionallyCompose(
                failure -> CompletableFuture.failedFuture(worded(rpc, Status.fromThrowable(failure))));
        var unused = answer.whenComplete((result, failure) -> {
            call.cancel(true);
            String operation = operationOf(rpc);
            measurements.count(Measure.RUNTIME_OPERATIONS, operation);
            measurements.observeSince(Measure.RUNTIME_DURATION, start, operation);
            // An older runtime lacks RuntimeConfig, which is asked for with each check of its health.
            if (failure != null && !answer.isCancelled() && !is(failure, Status.Code.UNIMPLEMENTED)) {
                measurements.count(Measure.RUNTIME_ERRORS, operation);
            }
        });
        return answer;
    }

    /** As the kubelet's metrics spell it, such as {@code run_podsandbox}. */
    private static String operationOf(Rpc<?, ?> rpc) {
        String method = String.valueOf(rpc.method().getBareMethodName())
                .replace("PodSandbox", "Podsandbox")
                .replace("ContainerResources", "Container");
        return WORD_START.matcher(method).replaceAll("_").toLowerCase(Locale.ROOT);
    }

    private Failure worded(Rpc<?, ?> rpc, Status status) {
        String said = Objects.requireNonNullElse(
                status.getDescription(), status.getCode().toString());
        return new Failure(
                status.getCode(),
                switch (status.getCode()) {
                    case UNAVAILABLE -> "the container runtime does not answer at " + socket;
                    case DEADLINE_EXCEEDED ->
                        said.startsWith("CallOptions") || said.startsWith("ClientCall")
                                ? "the container runtime did not answer "
                                        + rpc.method().getBareMethodName() + " in time"
                                : said;
                    default -> said;
                });
    }

    /** Calls back once, when the connection is made or lost. */
    void onChange(Runnable listener) {
        channel.notifyWhenStateChanged(channel.getState(false), listener);
    }

    boolean isConnected() {
        return channel.getState(false) == ConnectivityState.READY;
    }

    /** gRPC would otherwise wait up to two minutes between tries. */
    void reconnect() {
        channel.resetConnectBackoff();
    }

    void close() {
        channel.shutdownNow();
    }
}
