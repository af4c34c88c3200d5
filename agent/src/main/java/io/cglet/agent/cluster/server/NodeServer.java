package io.cglet.agent.cluster.server;

import io.cglet.agent.cluster.Api;
import io.cglet.agent.cluster.ApiFailure;
import io.cglet.agent.cluster.Certificates;
import io.cglet.agent.cluster.LocalNode;
import io.cglet.agent.cluster.Pem;
import io.cglet.agent.config.ClusterConfig;
import io.cglet.agent.control.Refusal;
import io.cglet.agent.loop.Io;
import io.cglet.agent.loop.Threads;
import io.cglet.agent.net.Sockets;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.StateDir;
import io.cglet.agent.status.PodJson;
import io.cglet.cgroupfs.time.Clock;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.timeout.IdleStateEvent;
import io.netty.handler.timeout.IdleStateHandler;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The kubelet's HTTPS port. Netty holds the connections; a request that is being answered has a thread. */
public final class NodeServer implements Closeable {
    private static final int MOST_CONNECTIONS = 512;
    private static final int MOST_REQUESTS = 256;
    /** So that metrics and health checks always have threads. */
    private static final int MOST_LOG_READERS = 192;

    private static final int MAX_HEAD_BYTES = 64 << 10;
    private static final int IDLE_SECONDS = 120;
    private static final int HANDSHAKE_SECONDS = 30;
    private static final Duration CERTIFICATE_LASTS = Duration.ofDays(3650);

    private final ExecutorService threads = new ThreadPoolExecutor(
            0, MOST_REQUESTS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), Threads.named("https"));
    private final AtomicInteger connections = new AtomicInteger();
    private final NodeRoutes routes;
    private final Channel listener;

    public NodeServer(ClusterConfig config, LocalNode node, Api api, StateDir stateDir, Clock clock)
            throws IOException {
        EventLoopGroup group = Sockets.group();
        routes = new NodeRoutes(node, new Callers(api, node.identity().name(), clock), new Semaphore(MOST_LOG_READERS));
        SslContext tls = tls(config, node.identity(), stateDir, clock.now().wall());
        InetSocketAddress address =
                new InetSocketAddress(config.address().orElse(node.identity().address()), config.port());
        ChannelFuture bound = new ServerBootstrap()
                .group(group)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        accept(channel, tls);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw Refusal.of("cannot listen on " + address.getHostString() + " port " + address.getPort() + ": "
                    + Failures.describe(bound.cause()) + "; change port or address in the configuration");
        }
        listener = bound.channel();
    }

    private static SslContext tls(ClusterConfig config, PodJson.Node node, StateDir stateDir, Instant now)
            throws IOException {
        try {
            SslContextBuilder tls;
            if (config.servingCertificate().isPresent()) {
                ClusterConfig.KeyPairFiles files = config.servingCertificate().get();
                tls = SslContextBuilder.forServer(Pem.privateKey(files.key()), Certificates.in(files.certificate()));
            } else {
                Path own = stateDir.certificates().resolve("serving.pem");
                if (Files.notExists(own)) {
                    Certificates.store(
                            own,
                            Pem.selfSigned(
                                    node.name(),
                                    node.address(),
                                    now.minus(Duration.ofDays(1)),
                                    now.plus(CERTIFICATE_LASTS)));
                }
                tls = SslContextBuilder.forServer(own.toFile(), own.toFile());
            }
            if (config.clientAuthority().isPresent()) {
                tls.clientAuth(ClientAuth.OPTIONAL)
                        .trustManager(Certificates.in(config.clientAuthority().get()));
            }
            return tls.sslProvider(SslProvider.JDK).build();
        } catch (IOException | IllegalArgumentException e) {
            throw Refusal.ofBadInput("cannot set up HTTPS: " + Failures.describe(e));
        }
    }

    private void accept(Channel channel, SslContext tls) {
        var unused = channel.closeFuture().addListener(closed -> connections.decrementAndGet());
        if (connections.incrementAndGet() > MOST_CONNECTIONS) {
            var unusedToo = channel.close();
            return;
        }
        SslHandler handshake = tls.newHandler(channel.alloc());
        handshake.setHandshakeTimeout(HANDSHAKE_SECONDS, TimeUnit.SECONDS);
        channel.pipeline()
                .addLast(
                        handshake,
                        new HttpServerCodec(MAX_HEAD_BYTES, MAX_HEAD_BYTES, MAX_HEAD_BYTES),
                        new IdleStateHandler(0, IDLE_SECONDS, 0),
                        new Connection());
    }

    /** No route has a body, so only a request's head is looked at. */
    private final class Connection extends SimpleChannelInboundHandler<HttpObject> {
        /** Requests are answered one after another. */
        private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);

        private final AtomicInteger unanswered = new AtomicInteger();

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
            // The next request can arrive just before the last one's thread is done, but no client needs to be further
            // ahead.
            if (message.decoderResult().isFailure()
                    || (message instanceof HttpRequest && unanswered.incrementAndGet() > 2)) {
                var unused = context.close();
            } else if (message instanceof HttpRequest request) {
                last = last.thenRunAsync(() -> serve(context.channel(), request), threads)
                        .whenComplete((done, tooMany) -> {
                            unanswered.decrementAndGet();
                            if (tooMany != null) {
                                var unused = context.close();
                            }
                        });
            }
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof IdleStateEvent && unanswered.get() == 0) {
                var unused = context.close();
            }
        }

        /** Such as a failed handshake, which is the caller's affair. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            var unused = context.close();
        }
    }

    private void serve(Channel channel, HttpRequest request) {
        Exchange exchange = new Exchange(channel, request);
        Io.run(() -> {
            try {
                routes.serve(exchange);
            } catch (Refusal | IllegalArgumentException | DateTimeParseException e) {
                exchange.answer(400, Failures.describe(e));
            } catch (ApiFailure e) {
                exchange.answer(503, "cannot check the caller's rights");
            } catch (IOException | UncheckedIOException e) {
                exchange.answer(500, Failures.describe(e));
            }
        });
    }

    @Override
    public void close() {
        listener.close().awaitUninterruptibly();
        threads.shutdownNow();
    }
}
