package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.runtime.StreamingServer;
import io.cglet.agent.runtime.Support;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Stands before the runtime for images, so that a node without such pods loads neither gRPC nor its messages. */
public final class LazyCri implements ContainerRuntime, ImageService, StreamingServer, Closeable {
    private static final Traits TRAITS = new Traits(true, true, List.of());

    private final CriHost host;
    private final boolean systemdDriver;
    private volatile NodeConfig config;
    private volatile Set<String> namedImages = Set.of();
    private volatile @Nullable CriRuntime loaded;

    /**
     * Loads the runtime at once if an earlier agent has left pods in it.
     *
     * @param systemdDriver whether the pods' cgroups are slices
     */
    public LazyCri(CriHost host, NodeConfig config, boolean systemdDriver) throws IOException {
        this.host = host;
        this.systemdDriver = systemdDriver;
        this.config = config;
        if (!CriFiles.podUids(host.stateDir()).isEmpty()) {
            load();
        }
    }

    /** Blocks. */
    private synchronized CriRuntime load() throws IOException {
        CriRuntime runtime = loaded;
        if (runtime == null) {
            runtime = new CriRuntime(host, systemdDriver, () -> config, () -> namedImages);
            loaded = runtime;
        }
        return runtime;
    }

    private Optional<CriRuntime> ifLoaded() {
        return Optional.ofNullable(loaded);
    }

    private Optional<CriPod> pod(String uid) {
        return ifLoaded().flatMap(runtime -> runtime.find(uid));
    }

    @Override
    public String name() {
        return "cri";
    }

    @Override
    public Traits traits() {
        return TRAITS;
    }

    @Override
    public Support support(Pod pod) {
        return host.isRoot()
                ? CriSupport.of(pod, config.images())
                : new Support(
                        List.of(
                                "spec.runtimeClassName: only an agent that is root can run images; use sudo, or set runtimeClassName: host"
                                        + " to run the pod's command as a plain process"),
                        List.of());
    }

    @Override
    public Optional<String> sandboxChange(Pod before, Pod after) {
        return SandboxChanges.between(before, after);
    }

    @Override
    public void configure(NodeConfig next, Set<String> images) {
        config = next;
        namedImages = images;
    }

    @Override
    public CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress) {
        CompletableFuture<Sandbox> result = new CompletableFuture<>();
        var unused = Futures.submit(host.workers(), this::load)
                .thenComposeAsync(runtime -> runtime.prepare(pod, container, progress, result), host.workers())
                .whenComplete((sandbox, failure) -> {
                    if (failure == null) {
                        result.complete(sandbox);
                    } else {
                        result.completeExceptionally(failure);
                    }
                });
        return result;
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        return ifLoaded().orElseThrow().start(launch);
    }

    @Override
    public List<Run> recover() throws IOException {
        return ifLoaded().isEmpty() ? List.of() : load().recover();
    }

    @Override
    public CompletableFuture<Optional<Sandbox>> recoverSandbox(PodContext context, boolean running) {
        return pod(context.uid())
                .map(pod -> pod.sandbox().isEmpty() && running
                        ? pod.restoreSandbox(context)
                        : CompletableFuture.completedFuture(pod.sandbox()))
                .orElseGet(() -> CompletableFuture.completedFuture(Optional.empty()));
    }

    @Override
    public Optional<Run> restoreRun(PodContext pod, ContainerId id, RuntimeIds ids, Moment startedAt, CpuShares shares)
            throws IOException {
        return Optional.of(load().restoreRun(pod, id, ids, startedAt, shares));
    }

    @Override
    public boolean hasSandbox(String podUid) {
        return pod(podUid).filter(CriPod::holdsAnything).isPresent();
    }

    @Override
    public CompletableFuture<Void> stopSandbox(String podUid) {
        return pod(podUid).map(CriPod::stop).orElseGet(() -> CompletableFuture.completedFuture(null));
    }

    @Override
    public void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) throws IOException {
        new CriLogReader(CriFiles.of(host.stateDir(), id), query).copy(follow, out);
    }

    @Override
    public PodStorage storage(String podUid) throws IOException {
        return ifLoaded().isEmpty() ? new PodStorage(Map.of(), Map.of(), DiskUse.NONE) : load().storage(podUid);
    }

    @Override
    public DiskUse imageUse() throws IOException {
        return ifLoaded().isEmpty() ? DiskUse.NONE : load().imageUse();
    }

    @Override
    public Set<String> podUids() {
        return ifLoaded().map(CriRuntime::podUids).orElse(Set.of());
    }

    @Override
    public void forgetPod(String podUid) throws IOException {
        if (ifLoaded().isPresent()) {
            load().forget(podUid);
        }
    }

    @Override
    public void forgetContainer(String podUid, String container) throws IOException {
        Folders.remove(CriFiles.containers(host.stateDir(), podUid).resolve(container));
    }

    @Override
    public URI streamUrl(RuntimeIds container, StreamRequest request) throws IOException {
        return StreamUrls.ofContainer(load().client(), container, request);
    }

    @Override
    public URI forwardUrl(String podUid, List<Integer> ports) throws IOException {
        return StreamUrls.ofPorts(
                load().client(),
                pod(podUid).flatMap(CriPod::sandbox).orElseThrow(() -> Refusal.of("the pod is not running")),
                ports);
    }

    @Override
    public void connect() throws IOException {
        load();
    }

    @Override
    public void freeDisk() throws IOException {
        if (ifLoaded().isPresent() || Files.exists(host.stateDir().images())) {
            load().freeDisk();
        }
    }

    @Override
    public Optional<RuntimeStatus> status() {
        return ifLoaded().map(runtime -> runtime.health().condition());
    }

    @Override
    public CompletableFuture<Boolean> hasAnsweredSince(Moment since) {
        return ifLoaded().orElseThrow().health().hasAnsweredSince(since);
    }

    @Override
    public void close() {
        ifLoaded().ifPresent(CriRuntime::close);
    }
}
