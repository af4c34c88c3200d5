package io.cglet.agent.managers.device;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.cgroupfs.IdSet;
import io.cglet.wire.DeviceApi;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** The calls of one device plugin. gRPC is not loaded before this class is. */
final class DevicePluginClient implements DevicePlugin {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** A kubelet waits for ever, and some plugins reset or program the device. */
    private static final Duration ALLOCATE_TIMEOUT = Duration.ofMinutes(5);

    private static final int HIGHEST_NUMA_NODE = 1023;
    private static final String SERVICE = "v1beta1.DevicePlugin/";
    private static final Rpc<DeviceApi.Empty, DeviceApi.DevicePluginOptions> OPTIONS =
            Rpc.of(SERVICE + "GetDevicePluginOptions", DeviceApi.Empty.class, DeviceApi.DevicePluginOptions.class);
    private static final Rpc<DeviceApi.Empty, DeviceApi.ListAndWatchResponse> LIST =
            Rpc.of(SERVICE + "ListAndWatch", DeviceApi.Empty.class, DeviceApi.ListAndWatchResponse.class);
    private static final Rpc<DeviceApi.PreferredAllocationRequest, DeviceApi.PreferredAllocationResponse> PREFER =
            Rpc.of(
                    SERVICE + "GetPreferredAllocation",
                    DeviceApi.PreferredAllocationRequest.class,
                    DeviceApi.PreferredAllocationResponse.class);
    private static final Rpc<DeviceApi.AllocateRequest, DeviceApi.AllocateResponse> ALLOCATE =
            Rpc.of(SERVICE + "Allocate", DeviceApi.AllocateRequest.class, DeviceApi.AllocateResponse.class);
    private static final Rpc<DeviceApi.DeviceIds, DeviceApi.Empty> PRE_START =
            Rpc.of(SERVICE + "PreStartContainer", DeviceApi.DeviceIds.class, DeviceApi.Empty.class);

    private final PluginClient client;
    private final DeviceApi.DevicePluginOptions options;

    private DevicePluginClient(PluginClient client, DeviceApi.DevicePluginOptions options) {
        this.client = client;
        this.options = options;
    }

    static CompletableFuture<DevicePluginClient> connect(Path socket, Executor executor) {
        PluginClient client = new PluginClient(socket, executor);
        return client.call(OPTIONS, DeviceApi.Empty.getDefaultInstance(), TIMEOUT)
                .thenApply(options -> new DevicePluginClient(client, options))
                .whenComplete((connected, failure) -> {
                    if (failure != null) {
                        client.close();
                    }
                });
    }

    /** Completes when the plugin ends its stream of lists. Of two devices with one id, the first counts. */
    CompletableFuture<Void> follow(Consumer<List<Device>> listener) {
        return client.follow(LIST, DeviceApi.Empty.getDefaultInstance(), list -> {
            Map<String, Device> devices = new LinkedHashMap<>();
            list.getDevicesList()
                    .forEach(it -> devices.putIfAbsent(
                            it.getId(), new Device(it.getId(), it.getHealth().equals("Healthy"), numaNodesOf(it))));
            listener.accept(List.copyOf(devices.values()));
        });
    }

    /** Linux gives -1 for a device that is on no node, and some plugins pass that on. */
    private static IdSet numaNodesOf(DeviceApi.Device device) {
        return IdSet.of(device.getTopology().getNodesList().stream()
                .map(DeviceApi.NUMANode::getId)
                .filter(id -> id >= 0 && id <= HIGHEST_NUMA_NODE)
                .mapToInt(Long::intValue));
    }

    @Override
    public CompletableFuture<List<String>> preferred(List<String> available, List<String> mustInclude, int count) {
        if (!options.getGetPreferredAllocationAvailable()) {
            return CompletableFuture.completedFuture(List.of());
        }
        var request = DeviceApi.PreferredAllocationRequest.newBuilder()
                .addContainerRequests(DeviceApi.ContainerPreferredAllocationRequest.newBuilder()
                        .addAllAvailableDeviceIds(available)
                        .addAllMustIncludeDeviceIds(mustInclude)
                        .setAllocationSize(count));
        return client.call(PREFER, request.build(), TIMEOUT)
                .thenApply(answer -> answer.getContainerResponsesCount() == 0
                        ? List.of()
                        : answer.getContainerResponses(0).getIdsList());
    }

    @Override
    public CompletableFuture<ContainerEdits> allocate(List<String> ids) {
        var request = DeviceApi.AllocateRequest.newBuilder()
                .addContainerRequests(DeviceApi.DeviceIds.newBuilder().addAllIds(ids));
        return client.call(ALLOCATE, request.build(), ALLOCATE_TIMEOUT)
                .thenApply(answer -> Io.get(() -> editsOf(answer)));
    }

    private static ContainerEdits editsOf(DeviceApi.AllocateResponse answer) throws IOException {
        if (answer.getContainerResponsesCount() == 0) {
            throw new IOException("its answer to Allocate has no container");
        }
        DeviceApi.ContainerAllocateResponse given = answer.getContainerResponses(0);
        for (Map.Entry<String, String> variable : given.getEnvsMap().entrySet()) {
            if (!variable.getKey().matches("[^=\0]+") || variable.getValue().indexOf('\0') >= 0) {
                throw new IOException("its answer to Allocate has a variable that no process can have: \""
                        + variable.getKey() + "\"");
            }
        }
        return new ContainerEdits(
                new TreeMap<>(given.getEnvsMap()),
                given.getMountsList().stream()
                        .map(it -> new ContainerEdits.Mount(it.getHostPath(), it.getContainerPath(), it.getReadOnly()))
                        .toList(),
                given.getDevicesList().stream()
                        .map(it -> new ContainerEdits.Device(
                                it.getHostPath(),
                                it.getContainerPath(),
                                it.getPermissions().isEmpty() ? "rwm" : it.getPermissions()))
                        .toList(),
                given.getCdiDevicesList().stream()
                        .map(DeviceApi.CDIDevice::getName)
                        .toList(),
                new TreeMap<>(given.getAnnotationsMap()));
    }

    @Override
    public boolean wantsPreStart() {
        return options.getPreStartRequired();
    }

    @Override
    public CompletableFuture<Void> preStart(List<String> ids) {
        return client.call(
                        PRE_START,
                        DeviceApi.DeviceIds.newBuilder().addAllIds(ids).build(),
                        TIMEOUT)
                .thenAccept(done -> {});
    }

    void close() {
        client.close();
    }
}
