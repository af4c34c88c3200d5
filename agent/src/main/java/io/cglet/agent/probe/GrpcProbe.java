package io.cglet.agent.probe;

import io.cglet.agent.api.Action;
import io.cglet.agent.net.Rpc;
import io.cglet.wire.Health;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Passes if the gRPC health service answers SERVING. */
final class GrpcProbe {
    static final Rpc<Health.Question, Health.Answer> CHECK = Rpc.of(
            "grpc.health.v1.Health/Check", Health.Question.getDefaultInstance(), Health.Answer.getDefaultInstance());

    private GrpcProbe() {}

    static void check(String host, Action.Grpc action, Attempt attempt) throws IOException {
        ManagedChannel channel =
                Rpc.channel(new InetSocketAddress(InetAddress.getByName(host), action.port()), Runnable::run);
        attempt.onEnd(channel::shutdownNow);
        Health.Question question = Health.Question.newBuilder()
                .setService(action.service().orElse(""))
                .build();
        attempt.follow(
                CHECK.call(channel, CallOptions.DEFAULT, question),
                answer -> attempt.finish(
                        answer.getState() == Health.Answer.State.SERVING
                                ? Outcome.PASSED
                                : Outcome.failed("service unhealthy (responded with \""
                                        + answer.getState().name() + "\")")));
    }
}
