package io.cglet.agent.base.plugin;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.net.Rpc;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A connection to a plugin's socket, made at the first call and again after a loss. No method blocks. Thread-safe. */
public final class PluginClient implements AutoCloseable {
    private static final int MOST_MESSAGE_CHARS = 1024;

    /** A call that did not succeed. After some codes, such as {@code DEADLINE_EXCEEDED}, the plugin may still be doing the work. */
    public static final class CallFailure extends IOException {
        private static final long serialVersionUID = 1L;
        private final String code;

        CallFailure(String code, String message) {
            super(message);
            this.code = code;
        }

        /** The name of gRPC's status code. */
        public String code() {
            return code;
        }
    }

    private final Path socket;
    private final SocketAlias alias;
    private final ManagedChannel channel;

    /** Answers arrive on the executor. */
    public PluginClient(Path socket, Executor executor) {
        this.socket = socket;
        this.alias = SocketAlias.of(socket);
        this.channel = Rpc.builder(alias.address(), executor).build();
    }

    /** A failure is a {@link CallFailure}. */
    public <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Rpc<Q, A> rpc, Q request, Duration timeout) {
        CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(timeout.toMillis(), TimeUnit.MILLISECONDS);
        return rpc.call(connected(), options, request)
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(describe(rpc, failure)));
    }

    /** For a method that answers with a stream. The result completes when the stream ends, and cancelling it ends the stream. */
    public <Q extends MessageLite, A extends MessageLite> CompletableFuture<Void> follow(
            Rpc<Q, A> rpc, Q request, Consumer<A> listener) {
        CompletableFuture<Void> end = new CompletableFuture<>();
        ClientCall<Q, A> call = connected()
                .newCall(
                        rpc.method().toBuilder()
                                .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
                                .build(),
                        CallOptions.DEFAULT);
        ClientCalls.asyncServerStreamingCall(call, request, new StreamObserver<>() {
            @Override
            public void onNext(A message) {
                listener.accept(message);
            }

            @Override
            public void onError(Throwable failure) {
                end.completeExceptionally(describe(rpc, failure));
            }

            @Override
            public void onCompleted() {
                end.complete(null);
            }
        });
        var unused = end.whenComplete((none, failure) -> call.cancel("no longer wanted", null));
        return end;
    }

    /** Keeps the connection up from now on, and tells whether it is, at first and after each change. */
    public void watchConnection(Consumer<Boolean> listener) {
        ConnectivityState state = channel.getState(true);
        if (state != ConnectivityState.SHUTDOWN) {
            listener.accept(state == ConnectivityState.READY);
            channel.notifyWhenStateChanged(state, () -> watchConnection(listener));
        }
    }

    /** The name of gRPC's status code for a call that ended with this failure, or with none. */
    public static String codeOf(@Nullable Throwable failure) {
        if (failure instanceof CompletionException) {
            return codeOf(failure.getCause());
        }
        if (failure instanceof CallFailure call) {
            return call.code();
        }
        return failure == null ? "OK" : "UNKNOWN";
    }

    /** Callers have back-offs of their own. gRPC's would add up to two minutes in which a restarted plugin is not tried. */
    private ManagedChannel connected() {
        if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
            channel.enterIdle();
        }
        return channel;
    }

    private CallFailure describe(Rpc<?, ?> rpc, Throwable failure) {
        Status status = Status.fromThrowable(failure);
        String said = status.getCause() instanceof IOException cause
                ? "cannot reach " + socket + ": " + Failures.describe(cause)
                : Objects.requireNonNullElse(status.getDescription(), "no reason given");
        return new CallFailure(
                status.getCode().name(),
                rpc.method().getBareMethodName() + " failed (" + status.getCode() + "): "
                        + said.substring(0, Math.min(said.length(), MOST_MESSAGE_CHARS)));
    }

    /** Calls that are under way fail. */
    @Override
    public void close() {
        channel.shutdownNow();
        alias.close();
    }
}
