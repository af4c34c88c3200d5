package io.cglet.agent.base.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Futures;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.proxy.HttpProxyHandler;
import io.netty.handler.proxy.Socks5ProxyHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.resolver.NoopAddressResolverGroup;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import jdk.net.ExtendedSocketOptions;

/**
 * HTTP/1.1 to one server, on the thread that serves the agent's other sockets. Each exchange has a connection to itself, so a
 * dead one holds up no other. Nothing is sent twice. Thread-safe.
 */
public final class HttpClient {
    private static final int MOST_IDLE = 3;

    /** A balancer may drop a connection that is idle for longer, and not say so. */
    private static final Duration LONGEST_IDLE = Duration.ofSeconds(45);

    /** The server's certificate has to be for {@code tlsName}. */
    public record Route(String host, int port, Optional<SslContext> tls, String tlsName, Optional<Proxy> proxy) {}

    /** The login is a name and a password, with a colon between them. */
    public record Proxy(boolean socks, String host, int port, Optional<String> login) {}

    public record Request(String method, String target, Map<String, String> headers, String body) {}

    public record Head(int status, Optional<String> retryAfter) {}

    /** Hears of a response on the sockets' thread. What it throws fails the exchange. */
    public interface Reader {
        void head(Head head);

        void content(byte[] piece) throws IOException;
    }

    private final Route route;
    private final Executor resolver;
    private final Deque<Connection> idle = new ConcurrentLinkedDeque<>();

    /** After a failure to connect, a name's next address is tried. */
    private final AtomicInteger failures = new AtomicInteger();

    /** Names are looked up on the executor. */
    public HttpClient(Route route, Executor resolver) {
        this.route = route;
        this.resolver = resolver;
    }

    /** Completes when the response is whole. Completing it earlier, in any way, ends the exchange. */
    public CompletableFuture<Void> exchange(Request request, Reader reader) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Connection reused = idle.pollFirst();
        CompletableFuture<Connection> connection = reused != null && reused.channel.isActive()
                ? CompletableFuture.completedFuture(reused)
                : Futures.submit(resolver, this::resolve).thenCompose(this::connect);
        Futures.whenDone(
                connection,
                Runnable::run,
                it -> it.channel.eventLoop().execute(() -> it.begin(request, reader, done)),
                done::completeExceptionally);
        return done;
    }

    private InetSocketAddress resolve() throws IOException {
        InetAddress[] addresses =
                InetAddress.getAllByName(route.proxy.map(Proxy::host).orElse(route.host));
        return new InetSocketAddress(
                addresses[Math.floorMod(failures.get(), addresses.length)],
                route.proxy.map(Proxy::port).orElse(route.port));
    }

    /** To the proxy, if there is one. */
    private CompletableFuture<Connection> connect(InetSocketAddress first) {
        ChannelFuture connecting = new Bootstrap()
                .group(Sockets.group())
                .channel(NioSocketChannel.class)
                .option(ChannelOption.SO_KEEPALIVE, true)
                // A watch whose server has vanished is otherwise silent for hours. client-go gives up after as long.
                .option(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE), 30)
                .option(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL), 5)
                .option(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT), 3)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 10_000)
                .resolver(NoopAddressResolverGroup.INSTANCE)
                .handler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        route.proxy.ifPresent(proxy -> channel.pipeline().addLast(Tunnels.through(proxy, first)));
                        route.tls
                                .map(tls -> tls.newHandler(channel.alloc(), route.tlsName, route.port))
                                .ifPresent(handshake -> {
                                    handshake.setHandshakeTimeout(1, TimeUnit.MINUTES);
                                    channel.pipeline().addLast(handshake);
                                });
                        channel.pipeline().addLast(new HttpClientCodec(), new Connection(channel));
                    }
                })
                .connect(route.proxy.isPresent() ? InetSocketAddress.createUnresolved(route.host, route.port) : first);
        CompletableFuture<Connection> result = new CompletableFuture<>();
        var unused = connecting.addListener(over -> {
            if (over.isSuccess()) {
                result.complete(connecting.channel().pipeline().get(Connection.class));
            } else {
                failures.incrementAndGet();
                result.completeExceptionally(over.cause());
            }
        });
        return result;
    }

    /** Apart, so that a node without a proxy loads none of these. */
    private static final class Tunnels {
        static ChannelHandler through(Proxy proxy, InetSocketAddress address) {
            String[] login = proxy.login
                    .map(it -> it.contains(":") ? it : it + ":")
                    .map(it -> it.split(":", 2))
                    .orElse(new String[0]);
            if (login.length == 0) {
                return proxy.socks ? new Socks5ProxyHandler(address) : new HttpProxyHandler(address);
            }
            return proxy.socks
                    ? new Socks5ProxyHandler(address, login[0], login[1])
                    : new HttpProxyHandler(address, login[0], login[1]);
        }
    }

    private record Exchange(Reader reader, CompletableFuture<Void> done) {}

    /** Its state is the sockets' thread's. */
    private final class Connection extends SimpleChannelInboundHandler<HttpObject> {
        private final Channel channel;
        private Optional<Exchange> current = Optional.empty();
        private Optional<Future<?>> expiry = Optional.empty();
        private boolean reusable;

        Connection(Channel channel) {
            this.channel = channel;
        }

        void begin(Request request, Reader reader, CompletableFuture<Void> done) {
            if (done.isDone()) {
                close();
                return;
            }
            expiry.ifPresent(it -> it.cancel(false));
            Optional<Exchange> mine = Optional.of(new Exchange(reader, done));
            current = mine;
            var unused = done.whenCompleteAsync(
                    (none, failure) -> {
                        if (current.equals(mine)) {
                            // It was given up, perhaps because the network has gone, and taken the others along.
                            close();
                            if (failure instanceof TimeoutException) {
                                idle.forEach(Connection::close);
                            }
                        }
                    },
                    channel.eventLoop());
            try {
                FullHttpRequest message = new DefaultFullHttpRequest(
                        HttpVersion.HTTP_1_1,
                        HttpMethod.valueOf(request.method),
                        request.target,
                        Unpooled.wrappedBuffer(request.body.getBytes(UTF_8)));
                request.headers.forEach(message.headers()::set);
                HttpUtil.setContentLength(message, message.content().readableBytes());
                var unusedToo = channel.writeAndFlush(message)
                        .addListener(sent -> Optional.ofNullable(sent.cause()).ifPresent(done::completeExceptionally));
            } catch (IllegalArgumentException e) {
                done.completeExceptionally(new IOException("the request has a character that HTTP does not allow"));
            }
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject message) throws IOException {
            Exchange exchange = current.orElseThrow(() -> new IOException("an answer to no request"));
            if (message.decoderResult().isFailure()) {
                throw new IOException("the answer is cut short, or is not HTTP");
            }
            if (message instanceof HttpResponse response) {
                reusable = HttpUtil.isKeepAlive(response);
                exchange.reader.head(new Head(
                        response.status().code(),
                        Optional.ofNullable(response.headers().get("Retry-After"))));
            }
            if (message instanceof HttpContent content) {
                exchange.reader.content(ByteBufUtil.getBytes(content.content()));
            }
            if (message instanceof LastHttpContent) {
                current = Optional.empty();
                if (reusable && idle.size() < MOST_IDLE) {
                    expiry = Optional.of(
                            channel.eventLoop().schedule(this::expire, LONGEST_IDLE.toSeconds(), TimeUnit.SECONDS));
                    idle.addFirst(this);
                } else {
                    close();
                }
                exchange.done.complete(null);
            }
        }

        private void expire() {
            if (idle.remove(this)) {
                close();
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            idle.remove(this);
            current.ifPresent(it -> it.done.completeExceptionally(new EOFException("the connection was closed")));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            current.ifPresent(it -> it.done.completeExceptionally(cause));
            close();
        }

        private void close() {
            var unused = channel.close();
        }
    }
}
