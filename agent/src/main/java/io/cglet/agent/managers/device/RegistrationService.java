package io.cglet.agent.managers.device;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.RpcServer;
import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.wire.DeviceApi;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** What {@code kubelet.sock} serves. gRPC is not loaded before this class is. */
public final class RegistrationService {
    private static final Rpc<DeviceApi.RegisterRequest, DeviceApi.Empty> REGISTER =
            Rpc.of("v1beta1.Registration/Register", DeviceApi.RegisterRequest.class, DeviceApi.Empty.class);

    private RegistrationService() {}

    /** The folder is the one in which plugins have their sockets. */
    public static void addTo(RpcServer server, Path folder, PluginHandler handler, Consumer<String> warnings) {
        server.serve(
                REGISTER,
                request -> register(request, folder, handler)
                        .whenComplete((done, failure) -> {
                            if (failure != null) {
                                warnings.accept("The device plugin for " + request.getResourceName()
                                        + " is not registered: " + Failures.describeAny(failure));
                            }
                        })
                        .thenApply(done -> DeviceApi.Empty.getDefaultInstance()));
    }

    private static CompletableFuture<Void> register(
            DeviceApi.RegisterRequest request, Path folder, PluginHandler handler) {
        Path socket = Path.of(folder.toString(), request.getEndpoint().replace("\0", ""))
                .normalize();
        if (!socket.startsWith(folder) || socket.equals(folder)) {
            return CompletableFuture.failedFuture(
                    new IOException("its endpoint is not the name of a socket in " + folder));
        }
        return handler.register(
                new Plugin("DevicePlugin", request.getResourceName(), socket, List.of(request.getVersion())));
    }
}
