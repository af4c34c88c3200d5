package io.cglet.agent.managers.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.pods.Outcome;
import io.cglet.agent.runtime.Run;
import io.cglet.testing.Await;
import io.cglet.wire.Health;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class GrpcProbeTest {
    @Test
    void passesOnlyWhileTheServiceServes() throws IOException {
        ServerServiceDefinition health = ServerServiceDefinition.builder("grpc.health.v1.Health")
                .addMethod(GrpcProbe.CHECK.method(), ServerCalls.asyncUnaryCall((question, out) -> {
                    out.onNext(Health.HealthCheckResponse.newBuilder()
                            .setState(
                                    question.getService().equals("db")
                                            ? Health.HealthCheckResponse.ServingStatus.NOT_SERVING
                                            : Health.HealthCheckResponse.ServingStatus.SERVING)
                            .build());
                    out.onCompleted();
                }))
                .build();
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(Run.LOOPBACK, 0))
                .addService(health)
                .build()
                .start();
        int port = server.getPort();
        try {
            assertThat(probe(port, Optional.empty())).isEqualTo(Outcome.PASSED);
            assertThat(probe(port, Optional.of("db")).detail()).contains("NOT_SERVING");
        } finally {
            server.shutdownNow();
        }
        Await.until(() -> assertThat(Handlers.probe("grpc: {port: " + port + "}", Duration.ofSeconds(2))
                        .join()
                        .detail())
                .contains("timed out after 2s", "refused"));
    }

    @Test
    void goesOnConnectingUntilItsTimeout() throws IOException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        CompletableFuture<Outcome> early = Handlers.probe("grpc: {port: " + port + "}", Handlers.AMPLE);
        Handlers.probe("tcpSocket: {port: " + port + "}");
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(Run.LOOPBACK, port))
                .build()
                .start();
        try {
            assertThat(early.join().detail()).contains("UNIMPLEMENTED");
        } finally {
            server.shutdownNow();
        }
    }

    private static Outcome probe(int port, Optional<String> service) {
        return Handlers.probe("grpc: {port: " + port + ", service: '" + service.orElse("") + "'}");
    }
}
