package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.cri.image.ImageLedger;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Runs images through containerd or CRI-O. It keeps records of its own, so that an agent can adopt pods while those are down. */
final class CriRuntime {
    private static final Duration LOG_CHECK = Duration.ofSeconds(2);
    private static final Duration COLLECTION = Duration.ofMinutes(5);
    private static final Duration FIRST_COLLECTION = Duration.ofSeconds(30);

    private final CriHost host;
    private final Supplier<NodeConfig> config;
    private final Supplier<Set<String>> namedImages;
    private final CriClient client;
    private final RuntimeHealth health;
    private final ImagePuller puller;
    private final ImageCollector collector;
    private final CriRuns runs;
    private final Map<String, CriPod> pods = new ConcurrentHashMap<>();
    private volatile boolean closed;

    CriRuntime(CriHost host, boolean systemdDriver, Supplier<NodeConfig> config, Supplier<Set<String>> namedImages)
            throws IOException {
        this.host = host;
        this.config = config;
        this.namedImages = namedImages;
        Supplier<ImageConfig> settings = () -> config.get().images();
        ImageLedger ledger = new ImageLedger(host.stateDir().images(), host::warn);
        client = new CriClient(
                Endpoints.choose(settings.get()), () -> settings.get().requestTimeout(), host.workers());
        health = new RuntimeHealth(host, client, systemdDriver);
        puller = new ImagePuller(host, client, ledger, settings);
        collector = new ImageCollector(host, client, ledger);
        runs = new CriRuns(host, client);
        for (String uid : CriFiles.podUids(host.stateDir())) {
            pods.put(uid, CriPod.recovered(host, client, uid));
        }
        health.start();
        repeat(LOG_CHECK, LOG_CHECK, () -> runs.rotateLogs(config.get().containerLogs()));
        repeat(FIRST_COLLECTION, COLLECTION, this::collect);
    }

    private void repeat(Duration first, Duration period, Supplier<CompletableFuture<Void>> task) {
        if (!closed) {
            var unused = host.after(first).thenCompose(due -> task.get()).whenComplete((done, failure) -> {
                if (failure != null && health.condition().trouble().isEmpty() && !closed) {
                    host.events().failure(host.events().node(), "Cannot tidy up logs or images: ", failure);
                }
                repeat(period, period, task);
            });
        }
    }

    CriClient client() {
        return client;
    }

    RuntimeHealth health() {
        return health;
    }

    Optional<CriPod> find(String uid) {
        return Optional.ofNullable(pods.get(uid));
    }

    Set<String> podUids() {
        return Set.copyOf(pods.keySet());
    }

    /** {@code wanted} is done when nobody waits for the result any more. */
    CompletableFuture<Sandbox> prepare(
            PodContext context, Container container, ContainerRuntime.Progress progress, CompletableFuture<?> wanted) {
        return health.require().thenCompose(facts -> {
            FeatureChecks.require(context, facts);
            CriPod pod = pods.computeIfAbsent(context.uid(), uid -> CriPod.fresh(host, client, uid));
            // The pod is known by now, so either its end finds work to wait for, or this finds that it has ended.
            return pod.ensureSandbox(context, config.get().images(), () -> userRange(pod), wanted)
                    .thenCompose(placed -> pod.ready(
                                    container.name(),
                                    new ContainerPreparer(puller, context, container, placed, facts, progress, wanted))
                            .thenApply(ready -> placed.sandbox()));
        });
    }

    /** The first of the 65,536 ids that stand for the pod's users on the machine. */
    private synchronized long userRange(CriPod pod) {
        Set<Long> taken = pods.values().stream()
                .flatMapToLong(other -> other.userRange().stream())
                .boxed()
                .collect(Collectors.toSet());
        long first = pod.userRange()
                .orElseGet(
                        () -> LongStream.iterate(SecurityContexts.IDS_PER_POD, it -> it + SecurityContexts.IDS_PER_POD)
                                .filter(it -> !taken.contains(it))
                                .findFirst()
                                .orElseThrow());
        pod.takeUserRange(first);
        return first;
    }

    CompletableFuture<Run> start(Launch launch) {
        CriPod pod = find(launch.id().podUid()).orElseThrow();
        return CompletableFuture.supplyAsync(
                        () -> new CriLauncher(
                                host, client, runs, pod, launch, config.get().images()),
                        host.workers())
                .thenCompose(CriLauncher::start);
    }

    List<Run> recover() throws IOException {
        List<Run> found = new ArrayList<>();
        for (String uid : pods.keySet()) {
            found.addAll(runs.recover(uid));
        }
        return found;
    }

    Run restoreRun(PodContext context, ContainerId id, RuntimeIds ids, Moment startedAt, CpuShares shares)
            throws IOException {
        Files.createDirectories(CriFiles.of(host.stateDir(), id).folder());
        if (!pods.containsKey(id.podUid())) {
            pods.put(id.podUid(), CriPod.recovered(host, client, id.podUid()));
        }
        String revision = context.pod()
                .spec()
                .container(id.container())
                .map(spec -> PodChanges.revision(context.pod(), spec.name()))
                .orElse("");
        CriRunRecord record =
                CriRunRecord.of(context, id, revision, ids, host.clock().bootId(), startedAt);
        CriRun run = new CriRun(host, client, runs, RuntimeWeight.observed(record, shares, host.reader()));
        CriPod pod = find(id.podUid()).orElseThrow();
        Consumer<Optional<Sandbox>> place = found -> found.ifPresent(sandbox -> run.save(it -> it.in(sandbox)));
        place.accept(pod.sandbox());
        if (pod.sandbox().isEmpty()) {
            var unused = pod.restoreSandbox(context).thenAccept(place);
        }
        return run;
    }

    PodStorage storage(String uid) throws IOException {
        Map<String, Bytes> logs = new HashMap<>();
        Map<String, DiskUse> layers = new HashMap<>();
        for (Path container : Folders.list(CriFiles.containers(host.stateDir(), uid))) {
            String name = String.valueOf(container.getFileName());
            logs.put(name, new Bytes(DiskUse.of(container).bytes())); // with the termination log
            if (health.condition().trouble().isEmpty()) {
                layers.put(name, Futures.get(runs.writableLayer(uid, name)));
            }
        }
        return new PodStorage(logs, layers, DiskUse.of(CriFiles.hosts(host.stateDir(), uid)));
    }

    DiskUse imageUse() throws IOException {
        return health.condition().trouble().isPresent()
                ? DiskUse.NONE
                : Futures.get(client.call(
                                Calls.IMAGE_FILE_SYSTEMS,
                                Cri.ImageFsInfoRequest.getDefaultInstance(),
                                CriRuns.STATS_TIMEOUT)
                        .handle((disks, justWentDown) -> disks == null || disks.getAllCount() == 0
                                ? DiskUse.NONE
                                : Calls.diskUse(disks.getAll(0))));
    }

    /** The sandbox of a pod that the agent does not know goes first, in the background. */
    void forget(String uid) throws IOException {
        CriPod pod = pods.get(uid);
        if (pod != null && pod.holdsAnything()) {
            var unused = pod.stop().thenRun(() -> Io.run(() -> forget(uid))).exceptionally(failure -> {
                host.warn("cannot remove what is left of pod " + uid + ": " + Failures.describe(failure));
                return null;
            });
        } else if (pod != null) {
            Folders.removeFromShared(host.stateDir().sandboxes().resolve(uid), CriFiles.OWN);
            pods.remove(uid);
            puller.forget(uid);
        }
    }

    private CompletableFuture<Void> collect() {
        return health.require()
                .thenCompose(facts -> Sandboxes.list(client, Map.of(Labels.OWNER, Labels.owner(host.stateDir()))))
                // Their folders are gone, so nothing else would find them.
                .thenApply(own -> own.stream()
                        .filter(it -> !pods.containsKey(it.getMetadata().getUid()))
                        .toList())
                .thenCompose(strays -> Sandboxes.remove(client, strays))
                .thenCompose(done -> collector.collect(
                        config.get().images().collection(),
                        namedImages.get(),
                        health.condition().imageFolder(),
                        false));
    }

    void freeDisk() throws IOException {
        if (health.condition().trouble().isEmpty()) {
            Futures.get(collector
                    .collect(config.get().images().collection(), namedImages.get(), Optional.empty(), true)
                    .exceptionally(failure -> {
                        host.events().warning(host.events().node(), "ImageGCFailed", Failures.describe(failure));
                        return null;
                    }));
        }
    }

    void close() {
        closed = true;
        health.stop();
        client.close();
    }
}
