package io.cglet.cli.plugins;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.testing.Await;
import io.cglet.wire.DeviceApi;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/** Offers {@code example.com/card}. It prefers its last devices, and names a container's in the variable CARDS. */
public final class SmallDevicePlugin extends SmallPlugin {
    public static final String RESOURCE = "example.com/card";
    private static final String SERVICE = "v1beta1.DevicePlugin/";

    public final List<String> preStarted = new CopyOnWriteArrayList<>();
    private final List<String> ids;
    private volatile StreamObserver<DeviceApi.ListAndWatchResponse> watcher;

    /** The nth device is on NUMA node n. {@code more} adds what else a container gets with a device. */
    public SmallDevicePlugin(List<String> ids, BiConsumer<String, DeviceApi.ContainerAllocateResponse.Builder> more) {
        super("DevicePlugin", RESOURCE, "v1beta1");
        this.ids = ids;
        on(
                SERVICE + "GetDevicePluginOptions",
                DeviceApi.Empty.class,
                DeviceApi.DevicePluginOptions.class,
                any -> DeviceApi.DevicePluginOptions.newBuilder()
                        .setPreStartRequired(true)
                        .setGetPreferredAllocationAvailable(true)
                        .build());
        onStream(
                Rpc.of(SERVICE + "ListAndWatch", DeviceApi.Empty.class, DeviceApi.ListAndWatchResponse.class),
                (any, out) -> {
                    watcher = out;
                    list("");
                });
        on(
                SERVICE + "GetPreferredAllocation",
                DeviceApi.PreferredAllocationRequest.class,
                DeviceApi.PreferredAllocationResponse.class,
                request -> {
                    var asked = request.getContainerRequests(0);
                    List<String> last = asked.getAvailableDeviceIdsList().stream()
                            .sorted(Comparator.reverseOrder())
                            .limit(asked.getAllocationSize())
                            .toList();
                    return DeviceApi.PreferredAllocationResponse.newBuilder()
                            .addContainerResponses(
                                    DeviceApi.DeviceIds.newBuilder().addAllIds(last))
                            .build();
                });
        on(SERVICE + "Allocate", DeviceApi.AllocateRequest.class, DeviceApi.AllocateResponse.class, request -> {
            List<String> asked = request.getContainerRequests(0).getIdsList();
            var given = DeviceApi.ContainerAllocateResponse.newBuilder().putEnvs("CARDS", String.join(",", asked));
            asked.forEach(id -> more.accept(id, given));
            return DeviceApi.AllocateResponse.newBuilder()
                    .addContainerResponses(given)
                    .build();
        });
        on(SERVICE + "PreStartContainer", DeviceApi.DeviceIds.class, DeviceApi.Empty.class, request -> {
            preStarted.addAll(request.getIdsList());
            return DeviceApi.Empty.getDefaultInstance();
        });
    }

    public synchronized void list(String unhealthy) {
        var list = DeviceApi.ListAndWatchResponse.newBuilder();
        ids.forEach(id -> list.addDevices(DeviceApi.Device.newBuilder()
                .setId(id)
                .setHealth(id.equals(unhealthy) ? "Unhealthy" : "Healthy")
                .setTopology(DeviceApi.TopologyInfo.newBuilder()
                        .addNodes(DeviceApi.NUMANode.newBuilder().setId(ids.indexOf(id))))));
        watcher.onNext(list.build());
    }

    /** By {@code kubelet.sock}. */
    public void register(RootDir root) throws IOException {
        listen(root.devicePlugins().resolve("card.sock"));
        register(root, "v1beta1", "card.sock", RESOURCE);
    }

    public static void register(RootDir root, String version, String endpoint, String resource) throws IOException {
        try (PluginClient kubelet = new PluginClient(root.kubeletSocket(), Runnable::run)) {
            var request = DeviceApi.RegisterRequest.newBuilder()
                    .setVersion(version)
                    .setEndpoint(endpoint)
                    .setResourceName(resource);
            Futures.get(kubelet.call(
                    Rpc.of("v1beta1.Registration/Register", DeviceApi.RegisterRequest.class, DeviceApi.Empty.class),
                    request.build(),
                    Await.PATIENCE));
        }
    }
}
