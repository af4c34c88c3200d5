package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.pods.Outcome;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.source.apiserver.Pem;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.testing.Await;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What {@link KubeletComparisonTest}'s table cannot hold, against servers of its own on loopback. */
class LiveActionsTest {
    private static final List<String> OK = List.of("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");

    /** Expired, self-signed, and for another name. */
    private static SSLContext badCertificate() throws IOException {
        byte[] pem = Pem.selfSigned("other", "192.0.2.1", Instant.EPOCH, Instant.EPOCH.plusSeconds(60))
                .getBytes(UTF_8);
        return ((JdkSslContext)
                        SslContextBuilder.forServer(new ByteArrayInputStream(pem), new ByteArrayInputStream(pem))
                                .sslProvider(SslProvider.JDK)
                                .build())
                .context();
    }

    @Test
    void httpsVerifiesNoCertificateAndARedirectMayLeadToIt() throws IOException {
        var listener =
                badCertificate().getServerSocketFactory().createServerSocket(0, 9, InetAddress.getLoopbackAddress());
        try (ScriptedServer tls = new ScriptedServer(listener, OK);
                ScriptedServer plain = new ScriptedServer(
                        Run.LOOPBACK,
                        List.of("HTTP/1.1 301 X\r\nLocation: https://127.0.0.1:" + tls.port() + "/safe\r\n\r\n"))) {
            assertThat(Handlers.probe("httpGet: {scheme: HTTPS, host: localhost, port: " + tls.port() + "}"))
                    .isEqualTo(Outcome.PASSED);
            assertThat(Handlers.hook("httpGet: {port: " + plain.port() + "}").join())
                    .isEqualTo(Outcome.PASSED);
            assertThat(tls.requests.get(1)).startsWith("GET /safe ").contains("User-Agent: kube-lifecycle/1.34");
        }
    }

    @ParameterizedTest
    @CsvSource({"/200, PASSED", "/503, FAILED", "/302, PASSED", "/200/cut, ERRORED"})
    void aServerMaySpeakOnlyHttp2(String path, Outcome.Result result) throws IOException {
        SSLContext tls = badCertificate();
        Channel server = new ServerBootstrap()
                .group(Sockets.group())
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        SSLEngine engine = tls.createSSLEngine();
                        engine.setUseClientMode(false);
                        engine.setHandshakeApplicationProtocolSelector((any, offered) -> "h2");
                        channel.pipeline()
                                .addLast(new SslHandler(engine))
                                .addLast(Http2FrameCodecBuilder.forServer()
                                        .gracefulShutdownTimeoutMillis(0)
                                        .build())
                                .addLast(new StatusFromPath());
                    }
                })
                .bind(Run.LOOPBACK, 0)
                .syncUninterruptibly()
                .channel();
        try {
            int port = ((InetSocketAddress) server.localAddress()).getPort();
            Outcome outcome = Handlers.probe("httpGet: {scheme: HTTPS, port: " + port + ", path: " + path + "}");
            assertThat(outcome.result()).as(outcome.detail()).isEqualTo(result);
        } finally {
            server.close().syncUninterruptibly();
        }
    }

    private static final class StatusFromPath extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object frame) {
            if (frame instanceof Http2HeadersFrame request) {
                String path = request.headers().path().toString();
                var head =
                        new DefaultHttp2Headers().status(path.substring(1, 4)).add("location", "/200");
                context.write(new DefaultHttp2HeadersFrame(head).stream(request.stream()));
                var body = Unpooled.copiedBuffer("ok", UTF_8);
                context.writeAndFlush(new DefaultHttp2DataFrame(body, !path.endsWith("cut")).stream(request.stream()));
                if (path.endsWith("cut")) {
                    context.close();
                }
            }
        }
    }

    @Test
    void aHookThatFallsBackToHttpLeavesOutAuthorization() throws IOException {
        try (ScriptedServer server = new ScriptedServer(Run.LOOPBACK, OK)) {
            Outcome outcome = Handlers.hook("httpGet: {scheme: HTTPS, port: " + server.port()
                            + ", httpHeaders: [{name: authorization, value: secret}, {name: X-A, value: kept}]}")
                    .join();
            assertThat(outcome.detail()).contains("retry with HTTP succeeded");
            assertThat(server.requests.get(0)).contains("kept").doesNotContain("secret");
        }
    }

    @Test
    void bothFailWithACauseWhenNothingListens() throws IOException {
        int port;
        try (ScriptedServer server = new ScriptedServer(Run.LOOPBACK, OK)) {
            port = server.port();
            assertThat(Handlers.probe("tcpSocket: {port: " + port + "}")).isEqualTo(Outcome.PASSED);
        }
        for (String kind : List.of("tcpSocket", "httpGet")) {
            Await.until(() -> assertThat(Handlers.probe(kind + ": {port: " + port + "}"))
                    .isEqualTo(Outcome.failed("dial tcp 127.0.0.1:" + port + ": Connection refused")));
        }
    }

    @Test
    void aHostPodMayListenOnlyAtTheNodesAddress() throws IOException {
        try (ScriptedServer server = new ScriptedServer(Handlers.NODE_ADDRESS, OK)) {
            assertThat(Handlers.probe("httpGet: {port: " + server.port() + "}")).isEqualTo(Outcome.PASSED);
            assertThat(Handlers.probe("httpGet: {host: 127.0.0.1, port: " + server.port() + "}")
                            .result())
                    .isEqualTo(Outcome.Result.FAILED);
        }
    }

    @Test
    void aPortsNameThatIsMissingIsAProbesErrorAndAHooksFailure() {
        String detail = "the container has no port named http";
        assertThat(Handlers.probe("httpGet: {port: http}")).isEqualTo(Outcome.errored(detail));
        assertThat(Handlers.hook("httpGet: {port: http}").join()).isEqualTo(Outcome.failed(detail));
    }

    static Stream<Arguments> failuresToStart() {
        return Stream.of(
                Arguments.of(new KernelException(Errno.EAGAIN, "spawn"), Outcome.Result.ERRORED),
                Arguments.of(new KernelException(Errno.EMFILE, "spawn"), Outcome.Result.ERRORED),
                Arguments.of(new FileSystemException("stat", null, "Too many open files"), Outcome.Result.ERRORED),
                Arguments.of(new KernelException(Errno.ENOENT, "spawn"), Outcome.Result.FAILED));
    }

    @ParameterizedTest
    @MethodSource("failuresToStart")
    void aCommandThatCannotBeStartedFailsOnlyAHookAndNotForAShortage(IOException failure, Outcome.Result ofHook) {
        Run run = (Run) Proxy.newProxyInstance(
                Run.class.getClassLoader(),
                new Class<?>[] {Run.class},
                (self, method, arguments) -> CompletableFuture.failedFuture(failure));
        String exec = "exec: {command: [x]}";
        assertThat(Handlers.run(exec, run, Optional.of(Handlers.AMPLE)).join().result())
                .isEqualTo(Outcome.Result.ERRORED);
        assertThat(Handlers.run(exec, run, Optional.empty()).join().result()).isEqualTo(ofHook);
    }

    @Test
    void aPauseOfTheAgentsDoesNotUseUpTheTimeout() throws IOException {
        Duration timeout = Duration.ofSeconds(2);
        try (ScriptedServer server = new ScriptedServer(Run.LOOPBACK, List.of("<hang>"))) {
            CompletableFuture<Outcome> probe = Handlers.probe("httpGet: {port: " + server.port() + "}", timeout);
            Await.until(() -> assertThat(server.requests).isNotEmpty());
            Sockets.group()
                    .submit(() -> LockSupport.parkNanos(timeout.toNanos()))
                    .syncUninterruptibly();
            Sockets.group().schedule(() -> {}, 1, TimeUnit.MILLISECONDS).syncUninterruptibly();
            server.clients.get(0).getOutputStream().write(OK.get(0).getBytes(UTF_8));
            assertThat(probe.join()).isEqualTo(Outcome.PASSED);
        }
    }

    @Test
    void probesThatWaitHoldNoThread() throws IOException {
        try (ScriptedServer server = new ScriptedServer(Run.LOOPBACK, List.of("<hang>"))) {
            int before = Thread.activeCount();
            List<CompletableFuture<Outcome>> probes = Stream.generate(
                            () -> Handlers.probe("httpGet: {port: " + server.port() + "}", Handlers.AMPLE))
                    .limit(200)
                    .toList();
            Await.until(() -> assertThat(server.requests).hasSize(200));
            assertThat(Thread.activeCount()).isLessThan(before + 5);
            probes.forEach(probe -> probe.cancel(true));
        }
    }
}
