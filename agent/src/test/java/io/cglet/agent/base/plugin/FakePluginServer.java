package io.cglet.agent.base.plugin;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.Sockets;
import io.cglet.wire.Registration;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** A plugin's socket. Add its methods, and then start it. */
public final class FakePluginServer implements AutoCloseable {
    /** What the agent has said of its registration: the error, or an empty string for none. */
    public final List<String> statuses = new CopyOnWriteArrayList<>();

    private final Path socket;
    private final Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
    private Optional<Server> server = Optional.empty();

    public FakePluginServer(Path socket) {
        this.socket = socket;
    }

    /** Serves the plugin watcher too. An empty endpoint stands for this socket. */
    public FakePluginServer registersAs(String type, String name, String endpoint, String... versions) {
        var info = Registration.PluginInfo.newBuilder()
                .setType(type)
                .setName(name)
                .setEndpoint(endpoint)
                .addAllSupportedVersions(List.of(versions))
                .build();
        return on(
                        Rpc.of(
                                "pluginregistration.Registration/GetInfo",
                                Registration.InfoRequest.class,
                                Registration.PluginInfo.class),
                        any -> info)
                .on(
                        Rpc.of(
                                "pluginregistration.Registration/NotifyRegistrationStatus",
                                Registration.RegistrationStatus.class,
                                Registration.RegistrationStatusResponse.class),
                        status -> {
                            statuses.add(status.getError());
                            return Registration.RegistrationStatusResponse.getDefaultInstance();
                        });
    }

    /** The answer may block, and may throw a {@link StatusRuntimeException}. */
    public <Q extends MessageLite, A extends MessageLite> FakePluginServer on(Rpc<Q, A> rpc, Function<Q, A> answer) {
        return onStream(rpc, (request, out) -> {
            try {
                out.onNext(answer.apply(request));
                out.onCompleted();
            } catch (StatusRuntimeException e) {
                out.onError(e);
            }
        });
    }

    public <Q extends MessageLite, A extends MessageLite> FakePluginServer onStream(
            Rpc<Q, A> rpc, BiConsumer<Q, StreamObserver<A>> answer) {
        services.computeIfAbsent(rpc.method().getServiceName(), ServerServiceDefinition::builder)
                .addMethod(
                        rpc.method().toBuilder()
                                .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
                                .build(),
                        ServerCalls.asyncServerStreamingCall(answer::accept));
        return this;
    }

    public FakePluginServer start() throws IOException {
        Files.createDirectories(socket.getParent());
        Files.deleteIfExists(socket);
        NettyServerBuilder builder = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .bossEventLoopGroup(Sockets.group())
                .workerEventLoopGroup(Sockets.group());
        services.values().forEach(service -> builder.addService(service.build()));
        server = Optional.of(builder.build().start());
        return this;
    }

    /** Ends as a killed plugin does, which leaves its socket behind. */
    public void kill() throws InterruptedException {
        if (server.isPresent()) {
            server.get().shutdownNow().awaitTermination();
        }
        server = Optional.empty();
    }

    @Override
    public void close() throws IOException, InterruptedException {
        kill();
        Files.deleteIfExists(socket);
    }
}
