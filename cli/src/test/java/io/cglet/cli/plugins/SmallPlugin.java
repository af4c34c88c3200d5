package io.cglet.cli.plugins;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.Sockets;
import io.cglet.testing.Await;
import io.cglet.wire.Registration;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A plugin's socket, which also answers the plugin watcher. */
abstract class SmallPlugin implements AutoCloseable {
    private final Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
    private Optional<Server> server = Optional.empty();

    SmallPlugin(String type, String name, String version) {
        on(
                "pluginregistration.Registration/GetInfo",
                Registration.InfoRequest.class,
                Registration.PluginInfo.class,
                any -> Registration.PluginInfo.newBuilder()
                        .setType(type)
                        .setName(name)
                        .addSupportedVersions(version)
                        .build());
        on(
                "pluginregistration.Registration/NotifyRegistrationStatus",
                Registration.RegistrationStatus.class,
                Registration.RegistrationStatusResponse.class,
                any -> Registration.RegistrationStatusResponse.getDefaultInstance());
    }

    final <Q extends MessageLite, A extends MessageLite> void on(
            String method, Class<Q> request, Class<A> response, Function<Q, A> answer) {
        onStream(Rpc.of(method, request, response), (question, out) -> {
            out.onNext(answer.apply(question));
            out.onCompleted();
        });
    }

    final <Q extends MessageLite, A extends MessageLite> void onStream(
            Rpc<Q, A> rpc, ServerCalls.ServerStreamingMethod<Q, A> answer) {
        services.computeIfAbsent(rpc.method().getServiceName(), ServerServiceDefinition::builder)
                .addMethod(
                        rpc.method().toBuilder()
                                .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
                                .build(),
                        ServerCalls.asyncServerStreamingCall(answer));
    }

    /** In {@code plugins_registry}, that is all it takes to register. */
    public final void listen(Path socket) throws IOException {
        close();
        Files.deleteIfExists(socket);
        NettyServerBuilder builder = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .bossEventLoopGroup(Sockets.group())
                .workerEventLoopGroup(Sockets.group());
        services.values().forEach(service -> builder.addService(service.build()));
        server = Optional.of(builder.build().start());
    }

    @Override
    public final void close() {
        server.map(Server::shutdownNow)
                .ifPresent(stopping ->
                        Await.until(() -> assertThat(stopping.isTerminated()).isTrue()));
    }
}
