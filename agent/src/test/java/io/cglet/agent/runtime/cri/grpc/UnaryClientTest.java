package io.cglet.agent.runtime.cri.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.FakePluginServer;
import io.cglet.wire.Health;
import io.grpc.Context;
import io.grpc.Status;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against gRPC's own server. */
class UnaryClientTest {
    private static final Rpc<Health.HealthCheckRequest, Health.HealthCheckRequest> ECHO = rpc("Echo");
    private static final Optional<Duration> AMPLE = Optional.of(Duration.ofMinutes(1));

    @TempDir
    Path folder;

    @AutoClose
    private FakePluginServer server;

    @AutoClose
    private UnaryClient client;

    private final CountDownLatch hanging = new CountDownLatch(1);
    private final CountDownLatch cancelled = new CountDownLatch(1);

    private static Rpc<Health.HealthCheckRequest, Health.HealthCheckRequest> rpc(String name) {
        return Rpc.of("test/" + name, Health.HealthCheckRequest.class, Health.HealthCheckRequest.class);
    }

    @BeforeEach
    void open() throws IOException {
        server = new FakePluginServer(folder.resolve("s"))
                .on(ECHO, same -> same)
                .on(rpc("Refuse"), why -> {
                    throw Status.NOT_FOUND.withDescription(why.getService()).asRuntimeException();
                })
                .onStream(rpc("Hang"), (any, out) -> {
                    Context.current().addListener(context -> cancelled.countDown(), Runnable::run);
                    hanging.countDown();
                });
        client = new UnaryClient(folder.resolve("s"), Runnable::run);
    }

    private CompletableFuture<Answer> call(String method, String text, Optional<Duration> timeout) {
        return client.call(
                "test/" + method,
                Health.HealthCheckRequest.newBuilder().setService(text).build().toByteArray(),
                timeout);
    }

    private static String textOf(Answer answer) {
        return Io.get(() -> Health.HealthCheckRequest.parseFrom(answer.message().orElseThrow()))
                .getService();
    }

    @Test
    void messagesOfAnySizeTravelWholeAndAtOnce() throws IOException {
        server.start();
        Random random = new Random(1);
        List<String> texts = Stream.concat(
                        Stream.of(0, 16_376, 65_526, 3_000_000),
                        random.ints(30, 0, 200_000).boxed())
                .map(length -> "%d".formatted(length).repeat(length).substring(0, length))
                .toList();

        List<CompletableFuture<Answer>> answers =
                texts.stream().map(text -> call("Echo", text, AMPLE)).toList();

        assertThat(answers.stream()
                        .map(CompletableFuture::join)
                        .map(UnaryClientTest::textOf)
                        .toList()
                        .equals(texts))
                .isTrue();
    }

    @Test
    void aRefusalKeepsItsCodeAndText() throws IOException {
        server.start();
        for (String text : List.of("100% of a+b in naïve\nlines", "long ".repeat(8000) + "end")) {
            assertThat(GrpcStatus.of(call("Refuse", text, AMPLE).join()))
                    .isEqualTo(new GrpcStatus(GrpcStatus.Code.NOT_FOUND, text));
        }
        assertThat(GrpcStatus.of(call("Other", "", AMPLE).join()).code()).isEqualTo(GrpcStatus.Code.UNIMPLEMENTED);
    }

    @Test
    void onlyACallWithoutATimeoutWaitsForTheServer() throws IOException {
        CompletableFuture<Answer> patient = call("Echo", "later", Optional.empty());
        assertThatThrownBy(call("Echo", "", AMPLE)::join).hasCauseInstanceOf(IOException.class);

        server.start();

        assertThat(textOf(patient.join())).isEqualTo("later");
    }

    @Test
    void aCallThatIsCancelledEndsInTheServer() throws Exception {
        server.start();
        CompletableFuture<Answer> call = call("Hang", "", Optional.empty());
        hanging.await();

        call.cancel(true);

        assertThat(cancelled.await(1, TimeUnit.MINUTES)).isTrue();
    }

    @Test
    void theServersEndIsHeardAndFailsItsCalls() throws Exception {
        CountDownLatch lost = new CountDownLatch(1);
        client.onLoss(lost::countDown);
        server.start();
        call("Echo", "", AMPLE).join();
        CompletableFuture<Answer> call = call("Hang", "", Optional.empty());
        hanging.await();
        assertThat(client.isConnected()).isTrue();

        server.kill();

        assertThatThrownBy(call::join).hasCauseInstanceOf(IOException.class);
        assertThat(lost.await(1, TimeUnit.MINUTES)).isTrue();
        assertThat(client.isConnected()).isFalse();
    }

    @Test
    void aSilentServerTimesOutAndAnotherProtocolIsRefused() throws IOException {
        try (ServerSocketChannel other = ServerSocketChannel.open(StandardProtocolFamily.UNIX)
                .bind(UnixDomainSocketAddress.of(folder.resolve("s")))) {
            assertThatThrownBy(call("Echo", "", Optional.of(Duration.ofMillis(200)))::join)
                    .hasCauseInstanceOf(TimeoutException.class);
            other.accept().close();

            CompletableFuture<Answer> call = call("Echo", "", AMPLE);
            try (SocketChannel accepted = other.accept()) {
                accepted.write(UTF_8.encode("HTTP/1.1 400 Bad Request\r\n\r\n"));
                assertThatThrownBy(call::join).hasCauseInstanceOf(ProtocolException.class);
            }
        }
    }
}
