package io.cglet.agent.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.api.Action;
import io.cglet.agent.runtime.Run;
import io.cglet.testing.Await;
import io.cglet.wire.Health;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class GrpcProbeTest {
    @Test
    void passesOnlyWhileTheServiceServes() throws IOException {
        ServerServiceDefinition health = ServerServiceDefinition.builder("grpc.health.v1.Health")
                .addMethod(GrpcProbe.CHECK.method(), ServerCalls.asyncUnaryCall((question, out) -> {
                    out.onNext(Health.Answer.newBuilder()
                            .setState(
                                    question.getService().equals("db")
                                            ? Health.Answer.State.NOT_SERVING
                                            : Health.Answer.State.SERVING)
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
        Await.until(() -> assertThat(probe(port, Optional.empty()).detail()).contains("UNAVAILABLE"));
    }

    private static Outcome probe(int port, Optional<String> service) throws IOException {
        Attempt attempt = new Attempt();
        GrpcProbe.check(Run.LOOPBACK, new Action.Grpc(port, service), attempt);
        return attempt.outcome().join();
    }
}
