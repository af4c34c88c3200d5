package io.cglet.agent.managers.volume;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.wire.Csi;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** A registered driver's Node service. gRPC is not loaded before this class is. */
record CsiDriver(String name, Calls calls, Set<Csi.NodeServiceCapability.Type> capabilities) {
    static final Rpc<Csi.Empty, Csi.NodeGetInfoResponse> GET_INFO =
            Rpc.of("csi.v1.Node/NodeGetInfo", Csi.Empty.class, Csi.NodeGetInfoResponse.class);
    static final Rpc<Csi.Empty, Csi.NodeGetCapabilitiesResponse> GET_CAPABILITIES =
            Rpc.of("csi.v1.Node/NodeGetCapabilities", Csi.Empty.class, Csi.NodeGetCapabilitiesResponse.class);
    static final Rpc<Csi.NodeStageVolumeRequest, Csi.Empty> STAGE =
            Rpc.of("csi.v1.Node/NodeStageVolume", Csi.NodeStageVolumeRequest.class, Csi.Empty.class);
    static final Rpc<Csi.NodeUnstageVolumeRequest, Csi.Empty> UNSTAGE =
            Rpc.of("csi.v1.Node/NodeUnstageVolume", Csi.NodeUnstageVolumeRequest.class, Csi.Empty.class);
    static final Rpc<Csi.NodePublishVolumeRequest, Csi.Empty> PUBLISH =
            Rpc.of("csi.v1.Node/NodePublishVolume", Csi.NodePublishVolumeRequest.class, Csi.Empty.class);
    static final Rpc<Csi.NodeUnpublishVolumeRequest, Csi.Empty> UNPUBLISH =
            Rpc.of("csi.v1.Node/NodeUnpublishVolume", Csi.NodeUnpublishVolumeRequest.class, Csi.Empty.class);
    static final Rpc<Csi.NodeExpandVolumeRequest, Csi.Empty> EXPAND =
            Rpc.of("csi.v1.Node/NodeExpandVolume", Csi.NodeExpandVolumeRequest.class, Csi.Empty.class);
    static final Rpc<Csi.NodeGetVolumeStatsRequest, Csi.NodeGetVolumeStatsResponse> GET_STATS = Rpc.of(
            "csi.v1.Node/NodeGetVolumeStats",
            Csi.NodeGetVolumeStatsRequest.class,
            Csi.NodeGetVolumeStatsResponse.class);

    /** The kubelet's. */
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** After any other code, the driver has given up and has undone what it began. */
    private static final Set<String> UNCERTAIN =
            Set.of("CANCELLED", "DEADLINE_EXCEEDED", "UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED");

    /** The connection. */
    interface Calls {
        <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
                Rpc<Q, A> rpc, Q request, Duration timeout);
    }

    static CompletableFuture<CsiDriver> ask(String name, Calls calls) {
        return calls.call(GET_CAPABILITIES, Csi.Empty.getDefaultInstance(), TIMEOUT)
                .thenApply(answer -> new CsiDriver(
                        name,
                        calls,
                        answer.getCapabilitiesList().stream()
                                .map(it -> it.getRpc().getType())
                                .collect(Collectors.toSet())));
    }

    CompletableFuture<ClusterStorage.DriverInfo> info() {
        return call(GET_INFO, Csi.Empty.getDefaultInstance())
                .thenApply(info -> Io.get(() -> {
                    if (info.getNodeId().isEmpty()) {
                        throw new IOException("NodeGetInfo gave no node_id");
                    }
                    return new ClusterStorage.DriverInfo(
                            info.getNodeId(),
                            info.getMaxVolumesPerNode(),
                            Map.copyOf(info.getAccessibleTopology().getSegmentsMap()));
                }));
    }

    <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(Rpc<Q, A> rpc, Q request) {
        return calls.call(rpc, request, TIMEOUT);
    }

    boolean has(Csi.NodeServiceCapability.Type capability) {
        return capabilities.contains(capability);
    }

    /** gRPC's status code, or nothing for a failure that is not a call's. */
    static String codeOf(Throwable failure) {
        if (failure instanceof PluginClient.CallFailure call) {
            return call.code();
        }
        return failure.getCause() == null ? "" : codeOf(failure.getCause());
    }

    /** Whether the driver has answered that it did not do the work. */
    static boolean isFinal(Throwable failure) {
        return !codeOf(failure).isEmpty() && !UNCERTAIN.contains(codeOf(failure));
    }
}
