package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Timers;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.MeteredVolume;
import io.cglet.agent.report.metrics.VolumeUsage;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Sets up, updates and removes the volumes of pods, and tells runtimes what to mount. The work is done off the loop. */
public final class VolumeManager implements ResourceManager, ContainerMounts {
    /** The kubelet's {@code volumeStatsAggPeriod}. */
    private static final Duration DRIVER_STATS_LIFE = Duration.ofMinutes(1);

    /** One pod's volumes. They are {@code inUse} while anything may be mounted. */
    private final class Tracked {
        final PodVolumes volumes;
        final SerialQueue queue = new SerialQueue(setup.workers());
        final SetUpAttempts attempts = new SetUpAttempts(setup.clock(), setup.timers());
        final Map<String, UsageCache> usages = new ConcurrentHashMap<>();
        volatile boolean inUse;

        Tracked(String uid) {
            volumes = new PodVolumes(setup.stateDir(), uid, setup.mounter(), setup.claims(), setup.events());
        }
    }

    /**
     * What it works with.
     *
     * @param csi present on a Node
     * @param workers whose threads may hang on a mount
     */
    public record Setup(
            StateDir stateDir,
            Mounter mounter,
            ClaimManager claims,
            Optional<CsiVolumes> csi,
            EventLog events,
            Executor workers,
            Clock clock,
            Timers timers) {}

    private final Setup setup;
    private final Map<String, Tracked> pods = new ConcurrentHashMap<>();

    public VolumeManager(Setup setup) {
        this.setup = setup;
    }

    public Optional<CsiVolumes> csi() {
        return setup.csi();
    }

    private Tracked track(String uid) {
        return pods.computeIfAbsent(uid, Tracked::new);
    }

    /** Does nothing for a pod that has no volumes. */
    private CompletableFuture<Void> submit(String uid, Function<Tracked, Io.Supplier<CompletableFuture<Void>>> work) {
        Tracked pod = pods.get(uid);
        return pod == null ? done() : pod.queue.submit(() -> Io.get(work.apply(pod)));
    }

    private static CompletableFuture<Void> done() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public Set<String> recover() throws IOException {
        Set<String> uids = new HashSet<>(PodVolumes.podUids(setup.stateDir()));
        setup.csi().ifPresent(csi -> uids.addAll(csi.podUids()));
        for (String uid : uids) {
            if (!pods.containsKey(uid)) {
                track(uid).inUse = true;
            }
        }
        return Set.copyOf(pods.keySet());
    }

    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext context, String container) {
        return prepare(context, container, entry.hasSandbox());
    }

    public CompletableFuture<Void> prepare(PodContext context, String container, boolean hasSandbox) {
        Tracked pod = context.pod().mountedVolumes().isEmpty() ? pods.get(context.uid()) : track(context.uid());
        if (pod == null) {
            return done();
        }
        List<Volume> needed = PodVolumes.neededBy(context.pod(), container, hasSandbox);
        Supplier<String> waitingFor = () -> pod.volumes
                .settingUp()
                .map(name -> "volume \"" + name + "\"")
                .or(() -> setup.csi().flatMap(csi -> csi.underWay(context.uid())))
                .orElse("earlier work on its volumes");
        return pod.attempts
                .await(
                        context.pod(),
                        container,
                        () -> pod.queue.submit(() -> setUp(pod, context, container, needed)),
                        waitingFor)
                .exceptionally(failure -> {
                    throw NotReady.in(failure)
                            .orElseGet(() -> NotReady.creating("FailedMount", Failures.describe(failure)));
                });
    }

    private CompletableFuture<Void> setUp(Tracked pod, PodContext context, String container, List<Volume> needed) {
        pods.putIfAbsent(context.uid(), pod); // a release may have been ahead of this in the queue
        pod.inUse = true;
        Consumer<Map<String, Path>> onNode = published -> Io.run(() -> {
            pod.attempts.succeeded();
            pod.volumes.setUp(context, needed, published);
            pod.volumes.readEnvFiles(context.pod().spec().container(container).orElseThrow());
        });
        if (setup.csi().isEmpty()) {
            onNode.accept(Map.of());
            return done();
        }
        return setup.csi()
                .get()
                .setUp(context, needed)
                .exceptionally(failure -> {
                    throw new NotReady(
                            "ContainerCreating", "FailedMount", Failures.describe(failure), pod.attempts.pause());
                })
                .thenAcceptAsync(onNode, setup.workers());
    }

    @Override
    public Map<EnvVar.FileKeyRef, String> takeFileVariables(String podUid, String container) {
        Tracked pod = pods.get(podUid);
        return pod == null ? Map.of() : pod.volumes.takeFileVariables(container);
    }

    @Override
    public ContainerEdits editsOf(PodEntry entry, String container) {
        return editsOf(entry.uid(), entry.pod(), container);
    }

    ContainerEdits editsOf(String podUid, Pod pod, String container) {
        Container spec = pod.spec().container(container).orElseThrow();
        return spec.volumeDevices().isEmpty()
                ? ContainerEdits.NONE
                : new ContainerEdits(
                        Map.of(), List.of(), track(podUid).volumes.devices(pod, spec), List.of(), Map.of());
    }

    @Override
    public CompletableFuture<Void> refresh(PodContext context) {
        return submit(context.uid(), pod -> () -> {
            setup.csi().ifPresent(csi -> csi.follow(context));
            pod.volumes.refresh(context);
            return done();
        });
    }

    @Override
    public boolean holds(String podUid) {
        Tracked pod = pods.get(podUid);
        return pod != null && (pod.queue.isBusy() || pod.inUse);
    }

    /** A driver is asked only once the subPaths in its volume are unmounted. */
    @Override
    public CompletableFuture<Void> release(String podUid, StopKind kind) {
        Optional.ofNullable(pods.get(podUid)).ifPresent(pod -> {
            pod.volumes.setAbandoned(true);
            pod.attempts.clear();
        });
        return submit(podUid, pod -> () -> {
            pod.volumes.setAbandoned(false);
            pod.volumes.tearDown(kind);
            return setup.csi()
                    .filter(any -> kind != StopKind.RESTART)
                    .map(csi -> csi.release(podUid))
                    .orElse(done())
                    .thenRun(() -> {
                        pod.inUse = false;
                        if (kind == StopKind.FINAL) {
                            pods.remove(podUid);
                        }
                    });
        });
    }

    @Override
    public List<ContainerMount> open(PodContext context, Container container, Map<String, String> env)
            throws IOException {
        return context.pod().mountedVolumes().isEmpty()
                ? List.of()
                : track(context.uid()).volumes.mounts(context.pod(), container, env);
    }

    @Override
    public void close(String podUid, String container) throws IOException {
        new SubPathMounts(setup.stateDir().sandboxes().resolve(podUid), setup.mounter()).release(container);
    }

    /** What a pod has written to each of its emptyDirs on disk. Blocks. */
    public Map<String, DiskUse> emptyDirUse(String podUid) {
        Tracked pod = pods.get(podUid);
        return pod == null ? Map.of() : Io.get(pod.volumes::diskUse);
    }

    /** Only claims, NFS exports and drivers' volumes have figures. Does not block. */
    public MeteredVolume meter(String podUid, Pod pod, Volume volume, boolean isSetUp) {
        Optional<NamespacedName> claim =
                volume.claim(pod.key()).map(it -> new NamespacedName(pod.key().namespace(), it.claimName()));
        Optional<CsiUse> use = setup.csi().flatMap(csi -> csi.find(podUid, volume.name()));
        return new MeteredVolume(volume.name(), use.map(CsiUse::plugin).orElse(volume.plugin()), isSetUp, claim, () -> {
            Tracked tracked = pods.get(podUid);
            boolean hasFigures = use.isPresent() || claim.isPresent() || volume.source() instanceof VolumeSource.Nfs;
            return tracked != null && hasFigures
                    ? measure(tracked, volume, use)
                    : CompletableFuture.completedFuture(Optional.empty());
        });
    }

    private CompletableFuture<Optional<VolumeUsage>> measure(Tracked pod, Volume volume, Optional<CsiUse> use) {
        Clock clock = setup.clock();
        UsageCache cache = pod.usages.computeIfAbsent(volume.name(), any -> new UsageCache(clock));
        if (use.isPresent()) {
            return cache.get(DRIVER_STATS_LIFE, () -> setup.csi().orElseThrow().usage(use.get(), clock));
        }
        return cache.get(
                Duration.ZERO,
                () -> Futures.submit(
                        setup.workers(),
                        () -> pod.volumes
                                .fileSystemOf(volume)
                                .map(path -> VolumeUsage.of(clock.now(), Io.get(() -> DiskSpace.of(path))))));
    }
}
