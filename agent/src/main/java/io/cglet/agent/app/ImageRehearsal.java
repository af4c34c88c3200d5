package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.environment.Invocation;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.cri.CriHost;
import io.cglet.agent.runtime.cri.CriRuntime;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.SystemClock;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Takes one pod through the CRI runtime's code, so that the launcher's class-data archive holds what a node's first pod
 * from an image loads. The calls go to a socket of its own, which runs nothing, and it writes only to its folder.
 */
public final class ImageRehearsal {
    private static final String POD = """
            apiVersion: v1
            kind: Pod
            metadata: {name: rehearsal}
            spec: {containers: [{name: app, image: "app:1", ports: [{containerPort: 80}], env: [{name: A, value: b}]}]}
            """;

    /** By method. Any other gets an empty message. */
    private static final Map<String, MessageLite.Builder> ANSWERS = Map.of(
            "/ImageStatus",
                    Cri.ImageStatusResponse.newBuilder()
                            .setImage(Cri.Image.newBuilder().setId("app")),
            "/CreateContainer", Cri.CreateContainerResponse.newBuilder().setContainerId("app"),
            "/ContainerStatus",
                    Cri.ContainerStatusResponse.newBuilder()
                            .setStatus(Cri.ContainerStatus.newBuilder().setState(Cri.ContainerState.EXITED)));

    private ImageRehearsal() {}

    /** Returns how the container is said to have ended. */
    public static Run.End perform(Path folder) throws IOException {
        StateDir state = new StateDir(Files.createDirectories(folder));
        Path socket = folder.resolve("cri");
        NodeConfig config = ConfigReader.read("config", ("containerRuntimeEndpoint: unix://" + socket).getBytes(UTF_8))
                .config()
                .orElseThrow();
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket));
                Watcher watcher = new Watcher();
                CriRuntime runtime = new CriRuntime(host(state, watcher), config, false)) {
            Threads.named("rehearsal").newThread(() -> serve(listener)).start();
            return run(runtime, config);
        }
    }

    private static CriHost host(StateDir state, Watcher watcher) {
        SimulatedKernel kernel = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine());
        Clock clock = new SystemClock();
        ContainerMounts none = new ContainerMounts() {
            @Override
            public List<ContainerMount> open(PodContext pod, Container container, Map<String, String> env) {
                return List.of();
            }

            @Override
            public void close(String podUid, String container) {
                // It has opened nothing.
            }
        };
        return new CriHost(
                state,
                state.path().resolve("log"),
                true,
                new Processes(watcher),
                watcher,
                kernel.cgroups(),
                kernel.reader(),
                none,
                clock,
                Threads.pool("rehearsal", 2),
                new EventLog(clock, "node", event -> {}));
    }

    private static Run.End run(CriRuntime runtime, NodeConfig config) throws IOException {
        Pod pod = new ManifestReader(false)
                .read("pod", POD.getBytes(UTF_8))
                .workloads()
                .get(0)
                .template();
        Container container = pod.spec().containers().get(0);
        String uid = Uids.next();
        PodContext context = new PodContext(
                uid,
                pod,
                "",
                CgroupPath.of("/pod" + uid),
                Limit.UNLIMITED,
                new ConfigObjects(Map.of(), Map.of()),
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                config.images().dns(),
                new NodeFacts("node", Run.LOOPBACK, Map.of()),
                false);
        runtime.support(pod);
        Futures.get(runtime.prepare(context, container, ContainerRuntime.Progress.ofEvents((reason, message) -> {})));
        Run run = Futures.get(runtime.start(new Launch(
                new ContainerId(uid, pod.key(), container.name(), 0),
                "",
                pod.spec(),
                container,
                new Invocation(List.of(), List.of(), Map.of("A", "b")),
                ContainerEdits.NONE,
                context.cgroup(),
                0,
                config.containerLogs(),
                CgroupSettings.DEFAULTS,
                Optional.empty(),
                ids -> CompletableFuture.completedFuture(null))));
        Run.End end = Futures.get(run.watch());
        Futures.get(runtime.stopSandbox(uid));
        return end;
    }

    /** Each call has its own connection, whose first bytes name the method, and is answered with one frame that ends it. */
    private static void serve(ServerSocketChannel listener) {
        List<SocketChannel> clients = new ArrayList<>();
        try {
            while (true) {
                SocketChannel client = listener.accept();
                clients.add(client);
                ByteBuffer request = ByteBuffer.allocate(1024);
                client.read(request);
                String start = new String(request.array(), ISO_8859_1);
                byte[] message = ANSWERS.entrySet().stream()
                        .filter(it -> start.contains(it.getKey()))
                        .findFirst()
                        .map(it -> it.getValue().build().toByteArray())
                        .orElse(new byte[0]);
                client.write(ByteBuffer.allocate(14 + message.length)
                        .putInt((5 + message.length) << 8)
                        .put((byte) 1)
                        .putInt(1)
                        .put((byte) 0)
                        .putInt(message.length)
                        .put(message)
                        .flip());
            }
        } catch (IOException closed) {
            clients.forEach(client -> Io.run(client::close));
        }
    }
}
