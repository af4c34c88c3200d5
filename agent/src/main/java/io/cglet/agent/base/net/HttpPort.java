package io.cglet.agent.base.net;

import io.cglet.agent.base.Failures;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** An HTTP/1.1 server on which no client holds a thread, and which can move to another address. Thread-safe. */
public final class HttpPort implements Closeable {
    private static final int MOST_AWAITED_CLIENTS = 512;
    private static final int MAX_HEAD_BYTES = 64 << 10;

    private final Consumer<HttpCall> handler;
    private final AwaitedClients awaited = new AwaitedClients(MOST_AWAITED_CLIENTS);
    private final Set<HttpConnection> connections = ConcurrentHashMap.newKeySet();
    private volatile Optional<SslContext> tls = Optional.empty();
    private Optional<Listener> listener = Optional.empty();

    private record Listener(InetSocketAddress asked, Channel channel) {}

    /** The handler runs on the sockets' thread and must not block. No route has a body, so it gets only a request's head. */
    public HttpPort(Consumer<HttpCall> handler) {
        this.handler = handler;
    }

    /** Where it listens now. */
    public synchronized Optional<InetSocketAddress> address() {
        return listener.map(it -> (InetSocketAddress) it.channel().localAddress());
    }

    /** For every request from now on. */
    public void use(SslContext next) {
        tls = Optional.of(next);
        retireConnections();
    }

    /** Blocks. If the address cannot be had, the old one stays. */
    public synchronized void listen(InetSocketAddress address) throws IOException {
        Optional<InetSocketAddress> old = listener.map(Listener::asked);
        if (old.equals(Optional.of(address))) {
            return;
        }
        // A port cannot be bound at one address and at all of them together.
        if (old.filter(it -> it.getPort() == address.getPort()).isPresent()) {
            unbind();
        }
        Listener next;
        try {
            next = bind(address);
        } catch (IOException e) {
            if (old.isPresent() && listener.isEmpty()) {
                listener = Optional.of(bind(old.get()));
            }
            throw e;
        }
        close();
        listener = Optional.of(next);
    }

    private Listener bind(InetSocketAddress address) throws IOException {
        Throwable failure;
        try {
            EventLoopGroup group = Sockets.group();
            ChannelFuture bound = new ServerBootstrap()
                    .group(group)
                    .channel(NioServerSocketChannel.class)
                    .childOption(ChannelOption.SO_KEEPALIVE, true)
                    .childHandler(new ChannelInitializer<Channel>() {
                        @Override
                        protected void initChannel(Channel channel) {
                            accept(channel);
                        }
                    })
                    .bind(address)
                    .awaitUninterruptibly();
            if (bound.isSuccess()) {
                return new Listener(address, bound.channel());
            }
            failure = bound.cause();
        } catch (ChannelException | IllegalStateException | OutOfMemoryError noDescriptorOrThread) {
            failure = noDescriptorOrThread;
        }
        throw new IOException(
                "cannot listen on " + address.getHostString() + " port " + address.getPort() + ": "
                        + Failures.describe(failure),
                failure);
    }

    private void unbind() {
        listener.map(Listener::channel).ifPresent(channel -> {
            channel.close().awaitUninterruptibly();
            // The JDK frees the port only in the selector's next round.
            channel.eventLoop().schedule(() -> {}, 1, TimeUnit.MILLISECONDS).awaitUninterruptibly();
        });
        listener = Optional.empty();
    }

    private void accept(Channel channel) {
        HttpConnection connection = new HttpConnection(channel, awaited, handler);
        connections.add(connection);
        var unused = channel.closeFuture().addListener(closed -> connections.remove(connection));
        Optional<SslContext> context = tls;
        if (context.isPresent()) {
            SslHandler handshake = context.get().newHandler(channel.alloc());
            handshake.setHandshakeTimeoutMillis(0); // the connection's own covers it
            channel.pipeline().addLast(handshake);
        } else {
            // A client such as nc ends its side as soon as it has sent the request.
            channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        }
        channel.pipeline().addLast(new HttpServerCodec(MAX_HEAD_BYTES, MAX_HEAD_BYTES, MAX_HEAD_BYTES), connection);
    }

    /** A connection that is kept alive would go on with the old address or certificates for ever. */
    private void retireConnections() {
        List.copyOf(connections).forEach(HttpConnection::retire);
    }

    /** Answers that are under way are finished. It may listen again. */
    @Override
    public synchronized void close() {
        unbind();
        retireConnections();
    }
}
