package io.cglet.agent.managers.probe;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.KubernetesVersion;
import io.cglet.agent.pods.Outcome;
import io.cglet.wire.Health;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Passes if the gRPC health service answers SERVING. */
final class GrpcProbe {
    static final Rpc<Health.HealthCheckRequest, Health.HealthCheckResponse> CHECK =
            Rpc.of("grpc.health.v1.Health/Check", Health.HealthCheckRequest.class, Health.HealthCheckResponse.class);

    /** A kubelet goes on connecting until the timeout, after gRPC's first back-off. */
    private static final Duration CONNECT_AGAIN_AFTER = Duration.ofSeconds(1);

    private GrpcProbe() {}

    /** The host is an IP address. */
    static void check(String host, Action.Grpc action, Attempt attempt) throws IOException {
        ManagedChannel channel = Rpc.builder(
                        new InetSocketAddress(InetAddress.getByName(host), action.port()), Runnable::run)
                .userAgent("kube-probe/" + KubernetesVersion.SHORT)
                .build();
        attempt.onEnd(channel::shutdownNow);
        Health.HealthCheckRequest question = Health.HealthCheckRequest.newBuilder()
                .setService(action.service().orElse(""))
                .build();
        var unused = CHECK.call(channel, CallOptions.DEFAULT, question).whenComplete((answer, failure) -> {
            if (failure == null) {
                attempt.finish(judge(answer.getState()));
            } else if (failure.getCause() instanceof ConnectException refused) {
                channel.shutdownNow();
                attempt.atTimeout(late -> Outcome.failed(late.detail() + ": " + Failures.describe(refused)));
                Future<?> again = Sockets.group()
                        .schedule(
                                () -> attempt.guard(() -> check(host, action, attempt)),
                                CONNECT_AGAIN_AFTER.toMillis(),
                                TimeUnit.MILLISECONDS);
                attempt.onEnd(() -> again.cancel(false));
            } else {
                attempt.fail("health rpc probe failed: " + Failures.describe(failure), failure);
            }
        });
    }

    private static Outcome judge(Health.HealthCheckResponse.ServingStatus state) {
        return state == Health.HealthCheckResponse.ServingStatus.SERVING
                ? Outcome.PASSED
                : Outcome.failed("service unhealthy (responded with \"" + state.name() + "\")");
    }
}
