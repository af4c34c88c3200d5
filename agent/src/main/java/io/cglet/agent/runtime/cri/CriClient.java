package io.cglet.agent.runtime.cri;

import com.google.protobuf.Internal;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.agent.runtime.cri.grpc.Answer;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.agent.runtime.cri.grpc.UnaryClient;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The calls to a container runtime. A call's failure is a {@link Failure}. */
final class CriClient {
    /** The message is the runtime's own. */
    static final class Failure extends IOException {
        private static final long serialVersionUID = 1L;

        private final GrpcStatus.Code code;

        private Failure(GrpcStatus.Code code, String message) {
            super(message);
            this.code = code;
        }
    }

    private static final Pattern WORD_START = Pattern.compile("(?<=.)(?=[A-Z])");

    private final Path socket;
    private final Supplier<Duration> timeout;
    private final UnaryClient transport;
    private final Measurements measurements;

    CriClient(Path socket, Supplier<Duration> timeout, Executor executor, Measurements measurements)
            throws IOException {
        this.measurements = measurements;
        this.socket = socket;
        this.timeout = timeout;
        this.transport = new UnaryClient(socket, executor);
    }

    static boolean is(Throwable failure, GrpcStatus.Code code) {
        return (failure instanceof CompletionException ? failure.getCause() : failure) instanceof Failure known
                && known.code == code;
    }

    /** Whether the runtime may have done what it was asked, and not been heard. */
    static boolean isUnanswered(Throwable failure) {
        return is(failure, GrpcStatus.Code.UNAVAILABLE) || is(failure, GrpcStatus.Code.DEADLINE_EXCEEDED);
    }

    Path socket() {
        return socket;
    }

    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(Calls.Method<Q, A> method, Q question) {
        return call(method, question, timeout.get());
    }

    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Calls.Method<Q, A> method, Q question, Duration timeout) {
        return call(method, question, Optional.of(timeout));
    }

    /** Waits for as long as it takes, for a runtime that is down too. Cancelling the result ends the call. */
    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> callWithoutDeadline(
            Calls.Method<Q, A> method, Q question) {
        return call(method, question, Optional.empty());
    }

    private <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Calls.Method<Q, A> method, Q question, Optional<Duration> timeout) {
        long start = System.nanoTime();
        CompletableFuture<Answer> call = transport.call(method.name(), question.toByteArray(), timeout);
        CompletableFuture<A> answer = call.handle((got, failure) -> {
            try {
                if (failure != null) {
                    throw unanswered(method, failure);
                }
                return parse(method, got);
            } catch (Failure e) {
                throw new CompletionException(e);
            }
        });
        var unused = answer.whenComplete((result, failure) -> {
            call.cancel(true);
            String operation = operationOf(method);
            measurements.count(Measure.RUNTIME_OPERATIONS, operation);
            measurements.observeSince(Measure.RUNTIME_DURATION, start, operation);
            // An older runtime lacks RuntimeConfig.
            if (failure != null && !answer.isCancelled() && !is(failure, GrpcStatus.Code.UNIMPLEMENTED)) {
                measurements.count(Measure.RUNTIME_ERRORS, operation);
            }
        });
        return answer;
    }

    /** As the kubelet's metrics spell it, such as {@code run_podsandbox}. */
    private static String operationOf(Calls.Method<?, ?> method) {
        String name = method.bareName().replace("PodSandbox", "Podsandbox").replace("ContainerResources", "Container");
        return WORD_START.matcher(name).replaceAll("_").toLowerCase(Locale.ROOT);
    }

    private <A extends MessageLite> A parse(Calls.Method<?, A> method, Answer answer) throws Failure {
        if (answer.message().isEmpty()) {
            GrpcStatus status = GrpcStatus.of(answer);
            throw new Failure(status.code(), status.message());
        }
        try {
            return method.response()
                    .cast(Internal.getDefaultInstance(method.response())
                            .getParserForType()
                            .parseFrom(answer.message().get()));
        } catch (InvalidProtocolBufferException e) {
            throw new Failure(
                    GrpcStatus.Code.UNKNOWN,
                    "the answer to " + method.bareName() + " cannot be read: " + e.getMessage());
        }
    }

    private Failure unanswered(Calls.Method<?, ?> method, Throwable why) {
        if (why instanceof TimeoutException) {
            return new Failure(
                    GrpcStatus.Code.DEADLINE_EXCEEDED,
                    "the container runtime did not answer " + method.bareName() + " in time");
        }
        return why instanceof ProtocolException
                ? new Failure(
                        GrpcStatus.Code.UNKNOWN, method.bareName() + " at " + socket + " failed: " + why.getMessage())
                : new Failure(GrpcStatus.Code.UNAVAILABLE, "the container runtime does not answer at " + socket);
    }

    /** Calls back each time that a runtime which has answered hangs up. */
    void onLoss(Runnable listener) {
        transport.onLoss(listener);
    }

    boolean isConnected() {
        return transport.isConnected();
    }

    void close() {
        transport.close();
    }
}
