package io.cglet.agent.managers.volume;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.FakePluginServer;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.cgroupfs.mounts.LinuxMounter;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.wire.Csi;
import io.cglet.wire.Csi.NodeServiceCapability.Type;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** The CSI driver {@code folders.test}, whose volumes are folders. In a guest it binds them, and elsewhere it links them. */
public final class FolderDriver {
    static final String NAME = "folders.test";

    /** Those of its Node service, with the name of the method. */
    final List<Map.Entry<String, MessageLite>> requests = new CopyOnWriteArrayList<>();

    /** By method, the status to fail with. */
    final Map<String, Status> failing = new ConcurrentHashMap<>();

    private final Path data;
    private final Optional<Mounter> mounter;
    private final FakePluginServer server;

    FolderDriver(RootDir root, Path data, Optional<Mounter> mounter, String version, Type... capabilities)
            throws IOException {
        this.data = data;
        this.mounter = mounter;
        server = new FakePluginServer(root.pluginsRegistry().resolve("folders.sock"))
                .registersAs(CsiDrivers.PLUGIN_TYPE, NAME, "", version);
        var abilities = Csi.NodeGetCapabilitiesResponse.newBuilder();
        Stream.of(capabilities)
                .forEach(it -> abilities.addCapabilities(Csi.NodeServiceCapability.newBuilder()
                        .setRpc(Csi.NodeServiceCapability.RPC.newBuilder().setType(it))));
        server.on(CsiDriver.GET_CAPABILITIES, any -> abilities.build())
                .on(
                        CsiDriver.GET_INFO,
                        any -> Csi.NodeGetInfoResponse.newBuilder()
                                .setNodeId("id-1")
                                .setMaxVolumesPerNode(7)
                                .setAccessibleTopology(Csi.Topology.newBuilder().putSegments(NAME + "/rack", "r1"))
                                .build())
                .on(
                        CsiDriver.GET_STATS,
                        any -> Csi.NodeGetVolumeStatsResponse.newBuilder()
                                .addUsage(Csi.VolumeUsage.newBuilder()
                                        .setUnit(Csi.VolumeUsage.Unit.BYTES)
                                        .setTotal(1000)
                                        .setUsed(300)
                                        .setAvailable(700))
                                .build());
        serve(CsiDriver.STAGE, it -> attach(folderOf(it.getVolumeId()), it.getStagingTargetPath()));
        serve(CsiDriver.UNSTAGE, it -> detach(it.getStagingTargetPath()));
        serve(
                CsiDriver.PUBLISH,
                it -> attach(
                        it.getStagingTargetPath().isEmpty()
                                ? folderOf(it.getVolumeId())
                                : Path.of(it.getStagingTargetPath()),
                        it.getTargetPath()));
        serve(CsiDriver.UNPUBLISH, it -> detach(it.getTargetPath()));
        serve(
                CsiDriver.EXPAND,
                it -> Files.writeString(
                        folderOf(it.getVolumeId()).resolve("size"),
                        Long.toString(it.getCapacityRange().getRequiredBytes())));
        server.start();
    }

    /** As root in a guest, with the folder for its volumes as the argument. */
    public static void main(String[] args) throws Exception {
        new FolderDriver(
                RootDir.KUBELETS,
                Path.of(args[0]),
                Optional.of(new LinuxMounter()),
                "1.0.0",
                Type.STAGE_UNSTAGE_VOLUME,
                Type.GET_VOLUME_STATS,
                Type.EXPAND_VOLUME);
        Thread.currentThread().join();
    }

    private interface Work<Q> {
        void run(Q request) throws IOException;
    }

    private <Q extends MessageLite> void serve(Rpc<Q, Csi.Empty> rpc, Work<Q> work) {
        String method = rpc.method().getBareMethodName();
        server.on(rpc, request -> {
            requests.add(Map.entry(method, request));
            if (failing.containsKey(method)) {
                throw failing.get(method).asRuntimeException();
            }
            Io.run(() -> work.run(request));
            return Csi.Empty.getDefaultInstance();
        });
    }

    private Path folderOf(String handle) throws IOException {
        return Files.createDirectories(data.resolve(handle));
    }

    private void attach(Path source, String target) throws IOException {
        Path path = Path.of(target);
        if (mounter.isEmpty()) {
            Files.deleteIfExists(path);
            Files.createSymbolicLink(path, source.toRealPath());
        } else if (!mounter.get().isMounted(path)) {
            mounter.get().bind(source, Files.createDirectories(path));
        }
    }

    private void detach(String target) throws IOException {
        if (mounter.isPresent()) {
            mounter.get().unmountAll(Path.of(target));
        }
        Files.deleteIfExists(Path.of(target));
    }

    List<String> methods() {
        return requests.stream().map(Map.Entry::getKey).toList();
    }

    <Q> Q last(Class<Q> type) {
        return requests.stream()
                .map(Map.Entry::getValue)
                .filter(type::isInstance)
                .map(type::cast)
                .reduce((earlier, later) -> later)
                .orElseThrow();
    }

    FakePluginServer server() {
        return server;
    }
}
