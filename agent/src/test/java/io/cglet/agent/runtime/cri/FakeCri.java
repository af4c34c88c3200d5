package io.cglet.agent.runtime.cri;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.runtime.cri.image.ImageName;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.wire.Cri;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** A container runtime on a Unix socket, of any version. Its sandboxes and containers are sleeping processes. */
final class FakeCri implements AutoCloseable {
    final List<Cri.RunPodSandboxRequest> sandboxes = new CopyOnWriteArrayList<>();
    final List<Cri.ContainerConfig> containers = new CopyOnWriteArrayList<>();
    final List<Cri.PullImageRequest> pulls = new CopyOnWriteArrayList<>();
    final List<String> calls = new CopyOnWriteArrayList<>();
    final List<String> podCidrs = new CopyOnWriteArrayList<>();
    final List<String> removedSandboxes = new CopyOnWriteArrayList<>();

    /** By their full names. */
    final Map<String, Cri.Image> images = new ConcurrentHashMap<>();

    volatile Cri.PodSandboxConfig sandboxOfLastContainer = Cri.PodSandboxConfig.getDefaultInstance();
    volatile Cri.ContainerUser user = Cri.ContainerUser.getDefaultInstance();
    volatile String version = "v2.3.0";
    volatile Cri.StatusResponse status = Cri.StatusResponse.newBuilder()
            .addHandlers(Cri.RuntimeHandler.newBuilder()
                    .setFeatures(Cri.RuntimeHandlerFeatures.newBuilder()
                            .setUserNamespaces(true)
                            .setRecursiveReadOnly(true)))
            .setFeatures(Cri.RuntimeFeatures.newBuilder().setSupplementalGroupsPolicy(true))
            .build();

    final List<Cri.LinuxContainerResources> updates = new CopyOnWriteArrayList<>();

    /** The message that a method fails with, by its bare name. */
    final Map<String, String> errors = new ConcurrentHashMap<>();

    volatile Runnable beforeSandbox = () -> {};
    volatile WeightCurve curve = WeightCurve.LINEAR;

    /** Without one it does not know RuntimeConfig. */
    volatile Optional<Cri.CgroupDriver> driver = Optional.empty();

    /** As CRI-O: a sandbox has no process, and a container's cgroup is made and written when it is created. */
    volatile boolean crio;

    /** The one that images under {@code private/} ask for. */
    volatile String password = "sesame";

    private final Cgroups cgroups;
    private final Map<String, Process> processes = new ConcurrentHashMap<>();
    private final Map<String, Cri.PodSandboxConfig> live = new ConcurrentHashMap<>();
    private final Map<String, CgroupPath> leaves = new ConcurrentHashMap<>();
    private final Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
    private final Set<String> ended = ConcurrentHashMap.newKeySet();
    private final Server server;

    FakeCri(Path socket, Cgroups cgroups) throws IOException {
        this.cgroups = cgroups;
        on(
                Calls.VERSION,
                any -> Cri.VersionResponse.newBuilder()
                        .setName(crio ? "cri-o" : "containerd")
                        .setVersion(version)
                        .build());
        on(Calls.STATUS, any -> status);
        on(
                Calls.RUNTIME_CONFIG,
                any -> Cri.RuntimeConfigResponse.newBuilder()
                        .setLinux(Cri.LinuxRuntimeConfiguration.newBuilder().setDriver(driver.orElseThrow()))
                        .build());
        on(Calls.IMAGE_FILE_SYSTEMS, any -> Cri.ImageFsInfoResponse.getDefaultInstance());
        on(Calls.UPDATE_RUNTIME_CONFIG, request -> {
            podCidrs.add(request.getRuntimeConfig().getNetworkConfig().getPodCidr());
            return Cri.UpdateRuntimeConfigResponse.getDefaultInstance();
        });
        serveSandboxes();
        serveContainers();
        serveImages();
        NettyServerBuilder builder = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                .bossEventLoopGroup(Sockets.group())
                .workerEventLoopGroup(Sockets.group());
        services.values().forEach(service -> builder.addService(service.build()));
        server = builder.build().start();
    }

    private <Q extends MessageLite, A extends MessageLite> void on(Calls.Method<Q, A> method, Function<Q, A> answer) {
        Rpc<Q, A> rpc = Rpc.of(method.name(), method.request(), method.response());
        services.computeIfAbsent(rpc.method().getServiceName(), ServerServiceDefinition::builder)
                .addMethod(rpc.method(), ServerCalls.asyncUnaryCall((question, out) -> {
                    calls.add(method.bareName());
                    try {
                        Optional.ofNullable(errors.get(rpc.method().getBareMethodName()))
                                .ifPresent(error -> {
                                    throw new IllegalStateException(error);
                                });
                        out.onNext(answer.apply(question));
                        out.onCompleted();
                    } catch (RuntimeException e) {
                        out.onError(
                                Status.UNKNOWN.withDescription(e.getMessage()).asException());
                    }
                }));
    }

    private void spawn(String id, CgroupPath leaf) {
        Io.run(() -> {
            processes.put(id, new ProcessBuilder("sleep", "999").start());
            cgroups.create(leaf);
            cgroups.attach(leaf, (int) processes.get(id).pid());
        });
    }

    private String details(String id) {
        return processes.containsKey(id) ? "{\"pid\": " + processes.get(id).pid() + "}" : "{}";
    }

    void kill(String id) {
        ended.add(id);
        Optional.ofNullable(processes.get(id))
                .ifPresent(it -> it.destroyForcibly().onExit().join());
    }

    private void writeWeight(String id, Cri.LinuxContainerResources resources) {
        CgroupSettings settings = CgroupSettings.DEFAULTS.withCpuShares(new CpuShares(resources.getCpuShares()), curve);
        cgroups.converge(List.of(new CgroupTarget(leaves.get(id), settings)));
    }

    /** One that belongs to someone else. */
    void addSandbox(String id, Cri.PodSandboxConfig config) {
        live.put(id, config);
    }

    private void serveSandboxes() {
        on(Calls.RUN_SANDBOX, request -> {
            beforeSandbox.run();
            sandboxes.add(request);
            String id = "sandbox" + sandboxes.size();
            live.put(id, request.getConfig());
            if (!crio) {
                spawn(
                        id,
                        CgroupPath.of(request.getConfig().getLinux().getCgroupParent())
                                .child(id));
            }
            return Cri.RunPodSandboxResponse.newBuilder().setPodSandboxId(id).build();
        });
        on(
                Calls.SANDBOX_STATUS,
                request -> Cri.PodSandboxStatusResponse.newBuilder()
                        .putInfo("info", details(request.getPodSandboxId()))
                        .setStatus(Cri.PodSandboxStatus.newBuilder()
                                .setNotReady(ended.contains(request.getPodSandboxId()))
                                .setLinux(Cri.LinuxPodSandboxStatus.newBuilder()
                                        .setNamespaces(Cri.Namespace.newBuilder()
                                                .setOptions(live.get(request.getPodSandboxId())
                                                        .getLinux()
                                                        .getSecurity()
                                                        .getNamespaces())))
                                .setNetwork(
                                        Cri.PodSandboxNetworkStatus.newBuilder().setAddress("10.0.0.2")))
                        .build());
        on(
                Calls.LIST_SANDBOXES,
                query -> Cri.ListPodSandboxResponse.newBuilder()
                        .addAllItems(live.entrySet().stream()
                                .filter(it -> it.getValue()
                                        .getLabelsMap()
                                        .entrySet()
                                        .containsAll(
                                                query.getFilter().getLabelsMap().entrySet()))
                                .map(it -> Cri.PodSandbox.newBuilder()
                                        .setId(it.getKey())
                                        .setNotReady(ended.contains(it.getKey()))
                                        .setMetadata(it.getValue().getMetadata())
                                        .build())
                                .toList())
                        .build());
        on(Calls.STOP_SANDBOX, id -> {
            kill(id.getPodSandboxId());
            return Cri.StopPodSandboxResponse.getDefaultInstance();
        });
        on(Calls.REMOVE_SANDBOX, id -> {
            live.remove(id.getPodSandboxId());
            removedSandboxes.add(id.getPodSandboxId());
            return Cri.RemovePodSandboxResponse.getDefaultInstance();
        });
    }

    private void serveContainers() {
        on(Calls.LIST_CONTAINERS, any -> Cri.ListContainersResponse.getDefaultInstance());
        on(Calls.REMOVE_CONTAINER, any -> Cri.RemoveContainerResponse.getDefaultInstance());
        on(Calls.REOPEN_LOG, any -> Cri.ReopenContainerLogResponse.getDefaultInstance());
        on(Calls.CREATE_CONTAINER, request -> {
            containers.add(request.getConfig());
            sandboxOfLastContainer = request.getSandboxConfig();
            String id = "container" + containers.size();
            leaves.put(
                    id,
                    CgroupPath.of(request.getSandboxConfig().getLinux().getCgroupParent())
                            .child((crio ? "crio-" : "") + id));
            if (crio) {
                writeWeight(id, request.getConfig().getLinux().getResources());
            }
            return Cri.CreateContainerResponse.newBuilder().setContainerId(id).build();
        });
        on(Calls.START_CONTAINER, id -> {
            if (!crio) {
                writeWeight(
                        id.getContainerId(),
                        containers.get(containers.size() - 1).getLinux().getResources());
            }
            spawn(id.getContainerId(), leaves.get(id.getContainerId()));
            return Cri.StartContainerResponse.getDefaultInstance();
        });
        on(Calls.UPDATE_RESOURCES, request -> {
            updates.add(request.getLinux());
            writeWeight(request.getId(), request.getLinux());
            return Cri.UpdateContainerResourcesResponse.getDefaultInstance();
        });
        on(Calls.STOP_CONTAINER, request -> {
            kill(request.getId());
            return Cri.StopContainerResponse.getDefaultInstance();
        });
        on(Calls.CONTAINER_STATUS, request -> {
            Process process = processes.get(request.getContainerId());
            return Cri.ContainerStatusResponse.newBuilder()
                    .putInfo("info", details(request.getContainerId()))
                    .setStatus(Cri.ContainerStatus.newBuilder()
                            .setState(process.isAlive() ? Cri.ContainerState.RUNNING : Cri.ContainerState.EXITED)
                            .setUser(user)
                            .setExitCode(process.isAlive() ? 0 : process.exitValue()))
                    .build();
        });
    }

    Cri.Image load(String reference) {
        String name = ImageName.parse(reference).orElseThrow().toString();
        return images.computeIfAbsent(
                name,
                same -> Cri.Image.newBuilder()
                        .setId("id-of-" + name)
                        .addTags(name)
                        .setBytes(100)
                        .build());
    }

    private void serveImages() {
        on(
                Calls.LIST_IMAGES,
                any -> Cri.ListImagesResponse.newBuilder()
                        .addAllImages(images.values())
                        .build());
        on(Calls.IMAGE_STATUS, request -> {
            String name = ImageName.parse(request.getImage().getImage().replace("id-of-", ""))
                    .orElseThrow()
                    .toString();
            return images.containsKey(name)
                    ? Cri.ImageStatusResponse.newBuilder()
                            .setImage(images.get(name))
                            .build()
                    : Cri.ImageStatusResponse.getDefaultInstance();
        });
        on(Calls.PULL_IMAGE, pull -> {
            pulls.add(pull);
            if (pull.getImage().getImage().contains("private/")
                    && !pull.getLogin().getPassword().equals(password)) {
                throw new IllegalStateException("401 Unauthorized");
            }
            return Cri.PullImageResponse.newBuilder()
                    .setImageRef(load(pull.getImage().getImage()).getId())
                    .build();
        });
        on(Calls.REMOVE_IMAGE, request -> {
            images.values()
                    .removeIf(image -> image.getId().equals(request.getImage().getImage()));
            return Cri.RemoveImageResponse.getDefaultInstance();
        });
    }

    @Override
    public void close() {
        server.shutdownNow();
        processes.keySet().forEach(this::kill);
    }
}
