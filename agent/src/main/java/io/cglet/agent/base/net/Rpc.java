package io.cglet.agent.base.net;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import com.google.protobuf.Internal;
import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ClientCalls;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;

/** A gRPC method with one request and one response. */
public record Rpc<Q extends MessageLite, A extends MessageLite>(MethodDescriptor<Q, A> method) {
    private static final int MAX_ANSWER_BYTES = 16 << 20;

    public static <Q extends MessageLite, A extends MessageLite> Rpc<Q, A> of(
            String name, Class<Q> request, Class<A> response) {
        return new Rpc<>(MethodDescriptor.newBuilder(
                        ProtoLiteUtils.marshaller(Internal.getDefaultInstance(request)),
                        ProtoLiteUtils.marshaller(Internal.getDefaultInstance(response)))
                .setType(MethodDescriptor.MethodType.UNARY)
                .setFullMethodName(name)
                .build());
    }

    /** Without TLS or a proxy. Answers arrive on the executor. */
    public static ManagedChannelBuilder<?> builder(SocketAddress address, Executor executor) {
        EventLoopGroup group = Sockets.group();
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(address);
        if (address instanceof UnixDomainSocketAddress) {
            builder.channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
                    .withOption(ChannelOption.SO_KEEPALIVE, null)
                    .overrideAuthority("localhost");
        } else {
            builder.channelType(NioSocketChannel.class);
        }
        return builder.eventLoopGroup(group)
                .executor(executor)
                .usePlaintext()
                .disableRetry()
                .maxInboundMessageSize(MAX_ANSWER_BYTES);
    }

    /** Cancelling the result cancels the call. A failure is a {@link StatusRuntimeException}. */
    public CompletableFuture<A> call(Channel channel, CallOptions options, Q question) {
        CompletableFuture<A> answer = new CompletableFuture<>();
        ListenableFuture<A> call = ClientCalls.futureUnaryCall(channel.newCall(method, options), question);
        call.addListener(
                () -> {
                    try {
                        answer.complete(Futures.getDone(call));
                    } catch (ExecutionException e) {
                        answer.completeExceptionally(Objects.requireNonNullElse(e.getCause(), e));
                    } catch (CancellationException e) {
                        answer.cancel(false);
                    }
                },
                Runnable::run);
        var unused = answer.whenComplete((result, failure) -> call.cancel(true));
        return answer;
    }
}
