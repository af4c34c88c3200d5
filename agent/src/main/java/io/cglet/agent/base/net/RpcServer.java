package io.cglet.agent.base.net;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.grpc.Context;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.nio.AbstractNioMessageChannel;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import java.io.Closeable;
import java.io.IOException;
import java.net.SocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A gRPC server on a Unix socket that is already listening. Add its methods, and then start it. */
public final class RpcServer implements Closeable {
    private final Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
    private Optional<Server> server = Optional.empty();

    /** The answer must not block. The client gets the message of its failure, with the code UNKNOWN, as from a kubelet. */
    public <Q extends MessageLite, A extends MessageLite> void serve(
            Rpc<Q, A> rpc, Function<Q, CompletableFuture<A>> answer) {
        services.computeIfAbsent(
                        Objects.requireNonNull(rpc.method().getServiceName()), ServerServiceDefinition::builder)
                .addMethod(
                        rpc.method(),
                        ServerCalls.asyncUnaryCall((request, out) -> Futures.whenDone(
                                detached(() -> answer.apply(request)),
                                Runnable::run,
                                result -> {
                                    out.onNext(result);
                                    out.onCompleted();
                                },
                                failure -> out.onError(Status.UNKNOWN
                                        .withDescription(Failures.describeAny(failure))
                                        .asException()))));
    }

    /** gRPC would cancel every call that the work makes as soon as its own call has been answered. */
    private static <A> CompletableFuture<A> detached(Supplier<CompletableFuture<A>> work) {
        Context own = Context.ROOT.attach();
        try {
            return Futures.orFailed(work);
        } finally {
            Context.ROOT.detach(own);
        }
    }

    /** Takes over the listener, with the clients that are waiting on it. Blocks. */
    public void start(ServerSocketChannel listener, Executor executor) throws IOException {
        EventLoopGroup group = Sockets.group();
        NettyServerBuilder builder = NettyServerBuilder.forAddress(listener.getLocalAddress())
                .channelFactory(() -> new BoundChannel(listener))
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .executor(executor);
        services.values().forEach(service -> builder.addService(service.build()));
        server = Optional.of(builder.build().start());
    }

    @Override
    public void close() {
        server.ifPresent(Server::shutdownNow);
    }

    /** Netty's own channel insists on binding, and removes the socket's path when it closes, whoever has that by then. */
    private static final class BoundChannel extends AbstractNioMessageChannel implements ServerChannel {
        private final ServerSocketChannel listener;
        private final SocketAddress address;
        private final ChannelConfig config = new DefaultChannelConfig(this);
        private volatile boolean started;

        BoundChannel(ServerSocketChannel listener) {
            super(null, listener, SelectionKey.OP_ACCEPT);
            this.listener = listener;
            this.address = Io.get(listener::getLocalAddress);
        }

        @Override
        protected void doBind(SocketAddress same) {
            started = true;
        }

        @Override
        protected int doReadMessages(List<Object> accepted) throws IOException {
            SocketChannel client = listener.accept();
            if (client == null) {
                return 0;
            }
            accepted.add(new NioDomainSocketChannel(this, client));
            return 1;
        }

        @Override
        protected void doClose() throws IOException {
            listener.close();
        }

        @Override
        public boolean isActive() {
            return started && isOpen();
        }

        @Override
        public ChannelConfig config() {
            return config;
        }

        @Override
        public ChannelMetadata metadata() {
            return new ChannelMetadata(false);
        }

        @Override
        protected SocketAddress localAddress0() {
            return address;
        }

        @Override
        protected @Nullable SocketAddress remoteAddress0() {
            return null;
        }

        @Override
        protected void doDisconnect() {
            throw new UnsupportedOperationException();
        }

        @Override
        protected boolean doConnect(SocketAddress remote, SocketAddress local) {
            throw new UnsupportedOperationException();
        }

        @Override
        protected void doFinishConnect() {
            throw new UnsupportedOperationException();
        }

        @Override
        protected boolean doWriteMessage(Object message, ChannelOutboundBuffer buffer) {
            throw new UnsupportedOperationException();
        }
    }
}
