package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PresentImage;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.PodChanges;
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
import io.cglet.agent.runtime.ServiceAccounts;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.runtime.StreamingServer;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.runtime.cri.image.ImageLedger;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Runs images through containerd or CRI-O. It keeps records of its own, so that an agent can adopt pods while those are
 * down. It connects on first use and names no CRI message, so a node without such pods loads none of those.
 */
public final class CriRuntime implements ContainerRuntime, ImageService, StreamingServer, Closeable {
    private static final Traits TRAITS = new Traits(true, List.of());
    private static final Duration COLLECTION = Duration.ofMinutes(5);
    private static final Duration FIRST_COLLECTION = Duration.ofSeconds(30);

    /** The parts that call the container runtime. */
    private record Connection(
            CriClient client,
            RuntimeHealth health,
            ImagePuller puller,
            ImageCollector collector,
            ImageList list,
            CriRuns runs,
            LogRotator logs,
            PodCidr podCidr) {}

    private final CriHost host;
    private final boolean systemdDriver;

    /** Empty until there is a connection. */
    private final Map<String, CriPod> pods = new ConcurrentHashMap<>();

    private volatile NodeConfig config;
    private volatile Set<String> namedImages = Set.of();
    private volatile Optional<Connection> connection = Optional.empty();
    private volatile Optional<ServiceAccounts> accounts = Optional.empty();
    private volatile boolean closed;

    /**
     * Connects at once if an earlier agent has left pods.
     *
     * @param systemdDriver whether the pods' cgroups are slices
     */
    public CriRuntime(CriHost host, NodeConfig config, boolean systemdDriver) throws IOException {
        this.host = host;
        this.systemdDriver = systemdDriver;
        this.config = config;
        if (!CriFiles.podUids(host.stateDir()).isEmpty()) {
            connect();
        }
    }

    public static boolean hasSocket(ImageConfig settings) {
        return Files.exists(Endpoints.choose(settings));
    }

    /** Connects if need be. Blocks. */
    private synchronized Connection connected() throws IOException {
        if (connection.isPresent()) {
            return connection.get();
        }
        ImageLedger ledger = new ImageLedger(host.stateDir().images(), host::warn);
        CriClient client = new CriClient(
                Endpoints.choose(images()),
                () -> images().requestTimeout(),
                host.workers(),
                host.events().measurements());
        LogRotator logs = new LogRotator(
                host, client, () -> config.containerLogs(), failure -> report("Container log rotation", failure));
        Connection cri = new Connection(
                client,
                new RuntimeHealth(host, client, systemdDriver),
                new ImagePuller(host, client, ledger, this::images, () -> accounts),
                new ImageCollector(host, client, ledger),
                new ImageList(client),
                new CriRuns(host, client, logs),
                logs,
                new PodCidr(client));
        for (String uid : CriFiles.podUids(host.stateDir())) {
            pods.put(uid, CriPod.recovered(host, client, uid));
        }
        cri.health.start();
        collectAfter(cri, FIRST_COLLECTION);
        connection = Optional.of(cri);
        return cri;
    }

    private void collectAfter(Connection cri, Duration delay) {
        if (!closed) {
            var unused = host.after(delay).thenCompose(due -> collect(cri)).whenComplete((done, failure) -> {
                if (failure != null) {
                    report("Image garbage collection", failure);
                }
                collectAfter(cri, COLLECTION);
            });
        }
    }

    private void report(String work, Throwable failure) {
        if (isReady() && !closed) {
            host.events().failure(host.events().node(), work + " failed: ", failure);
        }
    }

    private CompletableFuture<Void> collect(Connection cri) {
        return cri.health
                .require(true)
                .thenCompose(facts ->
                        CriSandbox.removeOrphans(host, cri.client, host.podLogsDir(images()), pods::containsKey))
                .thenCompose(done -> cri.collector.collect(
                        images().collection(),
                        namedImages,
                        cri.health.condition().imageFolder(),
                        false))
                .whenComplete((done, failure) -> cri.list.invalidate()); // others pull and remove images too
    }

    private boolean isReady() {
        return status().filter(it -> it.trouble().isEmpty()).isPresent();
    }

    private ImageConfig images() {
        return config.images();
    }

    private Optional<CriPod> pod(String uid) {
        return Optional.ofNullable(pods.get(uid));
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
        String needsRoot = "spec.runtimeClassName: only an agent that is root can run images; use sudo, or set"
                + " runtimeClassName: host to run the pod's command as a plain process";
        return host.isRoot()
                ? CriSupport.of(pod, images(), connection.flatMap(cri -> cri.health.known()))
                : new Support(List.of(needsRoot), List.of());
    }

    @Override
    public Optional<String> sandboxChange(Pod before, Pod after) {
        return SandboxChanges.between(before, after);
    }

    @Override
    public void configure(NodeConfig next, Set<String> images) {
        boolean otherLogLimits = !next.containerLogs().equals(config.containerLogs());
        config = next;
        connection.filter(any -> otherLogLimits).ifPresent(cri -> cri.logs.checkAll());
        namedImages = images;
    }

    @Override
    public CompletableFuture<Sandbox> prepare(PodContext context, Container container, Progress progress) {
        CompletableFuture<Sandbox> result = new CompletableFuture<>();
        CompletableFuture<Sandbox> work = Futures.submit(host.workers(), this::connected)
                .thenComposeAsync(cri -> prepare(cri, context, container, progress, result), host.workers());
        Futures.whenDone(work, Runnable::run, result::complete, result::completeExceptionally);
        return result;
    }

    /** {@code wanted} is done when nobody waits for the result any more. */
    private CompletableFuture<Sandbox> prepare(
            Connection cri, PodContext context, Container container, Progress progress, CompletableFuture<?> wanted) {
        CompletableFuture<RuntimeFacts> ready = cri.health
                .require(FeatureChecks.needsNetworkPlugin(context.pod()))
                .thenCompose(
                        facts -> cri.podCidr.pass(config.network().podCidr()).thenApply(done -> facts));
        return ready.thenCompose(facts -> {
                    FeatureChecks.require(context, container, facts).forEach(progress::ignores);
                    CriPod pod = pods.computeIfAbsent(context.uid(), uid -> new CriPod(host, cri.client, uid));
                    // The pod is known by now, so either its end finds work to wait for, or this finds that it has
                    // ended.
                    return new CriPreparation(host, pod, context, container, progress, wanted)
                            .run(images(), () -> userRange(pod), facts, cri.puller)
                            .thenApply(sandbox -> {
                                cri.list.invalidate();
                                return sandbox;
                            });
                })
                .whenComplete((sandbox, failure) -> {
                    if (failure != null) {
                        cri.health.doubtFacts();
                    }
                });
    }

    @Override
    public CompletableFuture<Void> pull(PodContext context, BiConsumer<String, String> events) {
        CompletableFuture<Void> result = new CompletableFuture<>();
        CompletableFuture<Void> work = Futures.submit(host.workers(), this::connected)
                .thenComposeAsync(
                        cri -> cri.health
                                .require(false)
                                .thenCompose(facts -> cri.puller.ensureAll(context, events, result)),
                        host.workers());
        Futures.whenDone(work, Runnable::run, result::complete, result::completeExceptionally);
        return result;
    }

    /** The first of the 65,536 ids that stand for the pod's users on the machine. */
    private synchronized long userRange(CriPod pod) {
        if (pod.userRange().isEmpty()) {
            Set<OptionalLong> taken =
                    pods.values().stream().map(CriPod::userRange).collect(Collectors.toSet());
            long first = SecurityContexts.IDS_PER_POD;
            while (taken.contains(OptionalLong.of(first))) {
                first += SecurityContexts.IDS_PER_POD;
            }
            pod.takeUserRange(first);
        }
        return pod.userRange().orElseThrow();
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        Connection cri = connection.orElseThrow();
        CriPod pod = pod(launch.id().podUid()).orElseThrow();
        return FeatureChecks.requireCdi(launch.edits(), cri.health)
                .thenApplyAsync(supported -> images(), host.workers())
                .thenCompose(settings -> new CriLauncher(host, cri.client, cri.runs, pod, launch, settings).start());
    }

    @Override
    public List<Run> recover() throws IOException {
        List<Run> found = new ArrayList<>();
        for (String uid : pods.keySet()) {
            found.addAll(connected().runs.recover(uid));
        }
        return found;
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
    public Optional<Run> restoreRun(
            PodContext context, ContainerId id, RuntimeIds ids, Moment startedAt, CpuShares shares) throws IOException {
        Connection cri = connected();
        Files.createDirectories(CriFiles.of(host.stateDir(), id).folder());
        if (!pods.containsKey(id.podUid())) {
            pods.put(id.podUid(), CriPod.recovered(host, cri.client, id.podUid()));
        }
        Pod pod = context.pod();
        String revision =
                pod.spec().container(id.container()).isEmpty() ? "" : PodChanges.revision(pod, id.container());
        CriRunRecord record =
                CriRunRecord.of(context, id, revision, ids, host.clock().bootId(), startedAt);
        CriRun run = new CriRun(host, cri.client, cri.runs, record.withObservedWeight(shares, host.reader()));
        var unused = recoverSandbox(context, true)
                .thenAccept(found -> found.ifPresent(sandbox -> run.save(it -> it.in(sandbox))));
        return Optional.of(run);
    }

    @Override
    public CompletableFuture<Void> refreshNames(PodContext context) {
        return pod(context.uid())
                .map(pod -> pod.refreshNames(context))
                .orElseGet(() -> CompletableFuture.completedFuture(null));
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
        new CriLogReader(host.logsOf(id.podUid()).of(id), query).copy(follow, out);
    }

    @Override
    public PodStorage storage(String podUid) throws IOException {
        return new CriStorage(host, connection.filter(any -> isReady()).map(Connection::runs)).of(podUid);
    }

    @Override
    public List<PresentImage> list() throws IOException {
        return connection.isPresent() ? connected().list.get(isReady()) : List.of();
    }

    @Override
    public DiskUse imageUse() throws IOException {
        return isReady() ? connected().collector.diskUse() : DiskUse.NONE;
    }

    @Override
    public Set<String> podUids() {
        return Set.copyOf(pods.keySet());
    }

    /** The sandbox of a pod that the agent does not know goes first, in the background. */
    @Override
    public void forgetPod(String uid) throws IOException {
        CriPod pod = pods.get(uid);
        if (pod != null && pod.holdsAnything()) {
            var unused = pod.stop().thenRun(() -> Io.run(() -> forgetPod(uid))).exceptionally(failure -> {
                host.warn("cannot remove the sandbox and files of pod " + uid + ": " + Failures.describe(failure));
                return null;
            });
        } else if (pod != null) {
            host.logsOf(uid).remove();
            Folders.removeFromShared(host.stateDir().sandboxes().resolve(uid), CriFiles.OWN);
            pods.remove(uid);
            connected().puller.forget(uid);
        }
    }

    @Override
    public void forgetContainer(String podUid, String container) throws IOException {
        host.logsOf(podUid).removeContainer(container);
        Folders.remove(CriFiles.containers(host.stateDir(), podUid).resolve(container));
    }

    @Override
    public URI streamUrl(RuntimeIds container, StreamRequest request) throws IOException {
        return StreamUrls.ofContainer(connected().client, container, request);
    }

    @Override
    public URI forwardUrl(String podUid, List<Integer> ports) throws IOException {
        Sandbox sandbox = pod(podUid).flatMap(CriPod::sandbox).orElseThrow(() -> Refusal.of("the pod is not running"));
        return StreamUrls.ofPorts(connected().client, sandbox, ports);
    }

    @Override
    public void connect() throws IOException {
        connected();
    }

    @Override
    public void usePodCidr(String ranges) throws IOException {
        Connection cri = connected();
        try {
            cri.podCidr.passNodes(ranges).join();
        } catch (CompletionException e) {
            throw new IOException(Failures.describe(e), e);
        }
    }

    @Override
    public void useServiceAccounts(ServiceAccounts ofCluster) {
        accounts = Optional.of(ofCluster);
    }

    @Override
    public void freeDisk() throws IOException {
        if (Files.exists(host.stateDir().images())) {
            connect();
        }
        if (isReady()) {
            connected().collector.collectAll(images().collection(), namedImages);
            connected().list.invalidate();
        }
    }

    @Override
    public Optional<RuntimeStatus> status() {
        return connection.map(cri -> cri.health.condition());
    }

    @Override
    public CompletableFuture<Boolean> hasAnsweredSince(Moment since) {
        return connection.orElseThrow().health.hasAnsweredSince(since);
    }

    @Override
    public void close() {
        closed = true;
        connection.ifPresent(cri -> {
            cri.health.stop();
            cri.logs.stop();
            cri.client.close();
        });
    }
}
