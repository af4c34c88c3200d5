package io.cglet.agent.base.plugin;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.net.Rpc;
import io.cglet.wire.Registration;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The calls that register the plugin behind one socket. gRPC is not loaded before this class is. */
final class Handshake {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final Rpc<Registration.InfoRequest, Registration.PluginInfo> GET_INFO = Rpc.of(
            "pluginregistration.Registration/GetInfo", Registration.InfoRequest.class, Registration.PluginInfo.class);
    private static final Rpc<Registration.RegistrationStatus, Registration.RegistrationStatusResponse> NOTIFY = Rpc.of(
            "pluginregistration.Registration/NotifyRegistrationStatus",
            Registration.RegistrationStatus.class,
            Registration.RegistrationStatusResponse.class);

    private Handshake() {}

    /** The result is what undoes the registration. After a failure there is nothing to undo. */
    static CompletableFuture<Runnable> with(Path socket, Map<String, PluginHandler> handlers, Executor executor) {
        PluginClient client = new PluginClient(socket, executor);
        return client.call(GET_INFO, Registration.InfoRequest.getDefaultInstance(), TIMEOUT)
                .thenCompose(info -> Futures.orFailed(() -> register(socket, info, handlers))
                        .exceptionallyCompose(failure -> refuse(client, failure))
                        .thenCompose(undo -> accept(client, undo)))
                .whenComplete((undo, failure) -> client.close());
    }

    private static CompletableFuture<Runnable> register(
            Path socket, Registration.PluginInfo info, Map<String, PluginHandler> handlers) {
        PluginHandler handler = handlers.get(info.getType());
        if (handler == null) {
            return CompletableFuture.failedFuture(new IOException("this agent takes no plugin of the type "
                    + info.getType() + "; it takes " + String.join(", ", new TreeSet<>(handlers.keySet()))));
        }
        String endpoint = info.getEndpoint().replaceFirst("^unix://", "");
        if (endpoint.indexOf('\0') >= 0) {
            return CompletableFuture.failedFuture(new IOException("its endpoint is not a path"));
        }
        Plugin plugin = new Plugin(
                info.getType(),
                info.getName(),
                endpoint.isEmpty() ? socket : Path.of(endpoint),
                List.copyOf(info.getSupportedVersionsList()));
        return handler.register(plugin).thenApply(done -> () -> handler.deregister(plugin));
    }

    private static CompletableFuture<Runnable> accept(PluginClient client, Runnable undo) {
        var status = Registration.RegistrationStatus.newBuilder().setPluginRegistered(true);
        return client.call(NOTIFY, status.build(), TIMEOUT)
                .thenApply(told -> undo)
                .whenComplete((same, failure) -> {
                    if (failure != null) {
                        undo.run();
                    }
                });
    }

    private static CompletableFuture<Runnable> refuse(PluginClient client, Throwable why) {
        var status = Registration.RegistrationStatus.newBuilder().setError(Failures.describeAny(why));
        return client.call(NOTIFY, status.build(), TIMEOUT)
                .handle((told, failure) -> why)
                .thenCompose(CompletableFuture::failedFuture);
    }
}
