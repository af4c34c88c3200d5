package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Timers;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.metrics.VolumeUsage;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.wire.Csi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Sets up, keeps and tears down the CSI volumes of a Node's pods. Each volume has one operation at a time, as CSI asks, and waits
 * for no other. No method blocks. Thread-safe.
 */
public final class CsiVolumes {
    /** About as often as a kubelet looks at a pod's volumes. */
    private static final Duration UPKEEP = Duration.ofMinutes(1);

    private static final Duration FIRST_RETRY = Duration.ofSeconds(1);
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(2);

    /** The next try to tear down one publication. */
    private record Retry(Watch timer, Duration delay) {}

    private final CsiContext csi;
    private final CsiExpansion expansion;
    private final Timers timers;
    private final Map<String, SerialQueue> queues = new HashMap<>();

    /** By pod UID, and then by the name that the volume has in the pod. */
    private final Map<String, Map<String, CsiUse>> wanted = new ConcurrentHashMap<>();

    /** By the UID of a pod that has stopped, the volumes that are still to be torn down for it. */
    private final Map<String, Set<String>> released = new ConcurrentHashMap<>();

    private final Map<String, Retry> retries = new ConcurrentHashMap<>();
    private boolean isUpkeepDue;

    public CsiVolumes(
            StateDir stateDir,
            RootDir root,
            Mounter mounter,
            EventLog events,
            Executor executor,
            Timers timers,
            String bootId)
            throws IOException {
        this.timers = timers;
        this.csi = new CsiContext(
                new CsiRecords(stateDir, root, bootId, events::stateWarning, this::reportInUse),
                new CsiFolders(root, mounter, events.node().key().name(), events::stateWarning),
                new CsiDrivers(executor),
                new CompletableFuture<>(),
                events,
                executor,
                bootId);
        this.expansion = new CsiExpansion(csi);
        csi.drivers().onChange(this::driversChanged);
        // Drivers' manifests ask for these as hostPaths that exist.
        Files.createDirectories(root.plugins());
        Files.createDirectories(root.pods());
    }

    /** Whether an earlier agent has left volumes to tear down. */
    public static boolean hasRecords(StateDir stateDir) throws IOException {
        return !Folders.list(CsiRecords.folderIn(stateDir)).isEmpty();
    }

    public CsiDrivers drivers() {
        return csi.drivers();
    }

    /** Volumes can be torn down before this, but not set up. */
    public void join(ClusterStorage cluster) {
        csi.cluster().complete(cluster);
        reportInUse();
        driversChanged();
    }

    private synchronized void reportInUse() {
        List<CsiRecord> all = csi.records().all();
        Optional.ofNullable(csi.cluster().getNow(null))
                .ifPresent(cluster -> cluster.reportInUse(
                        all.stream()
                                .filter(CsiRecord::attached)
                                .map(CsiRecord::id)
                                .collect(Collectors.toSet()),
                        recordedPods()));
    }

    private Set<String> recordedPods() {
        return csi.records().all().stream()
                .flatMap(it -> it.publications().stream())
                .map(CsiRecord.Publication::podUid)
                .collect(Collectors.toSet());
    }

    private synchronized void driversChanged() {
        Optional.ofNullable(csi.cluster().getNow(null))
                .ifPresent(cluster -> cluster.reportDrivers(csi.drivers().infos()));
        released.forEach((uid, ids) -> List.copyOf(ids).forEach(id -> {
            var unused = tearDown(uid, id);
        }));
    }

    /** The pods that have volumes here, and have not been released. */
    Set<String> podUids() {
        return recordedPods().stream().filter(uid -> !released.containsKey(uid)).collect(Collectors.toSet());
    }

    private synchronized <T> CompletableFuture<T> inTurn(String id, Io.Supplier<CompletableFuture<T>> work) {
        queues.values().removeIf(queue -> !queue.isBusy());
        return queues.computeIfAbsent(id, any -> new SerialQueue(csi.executor()))
                .submit(() -> Io.get(work));
    }

    private synchronized boolean isBusy(String id) {
        return queues.containsKey(id) && queues.get(id).isBusy();
    }

    /** Notes what a pod needs, and keeps that set up from now on. */
    synchronized Map<String, CsiUse> follow(PodContext context) {
        Map<String, CsiUse> uses = new HashMap<>();
        context.pod()
                .mountedVolumes()
                .forEach(volume -> CsiUse.of(context, volume).ifPresent(use -> uses.put(volume.name(), use)));
        if (!uses.isEmpty()) {
            released.remove(context.uid());
            Map<String, CsiUse> before = wanted.put(context.uid(), uses);
            // As with a kubelet, an edit of the pod brings on what would otherwise wait for the next round.
            if (before != null && !before.equals(uses)) {
                Set.copyOf(uses.values()).forEach(this::keep);
            }
            keepLater();
        }
        return uses;
    }

    /** Gives, by name, the paths of those of these volumes that have a driver. It ends only once the work on each has. */
    CompletableFuture<Map<String, Path>> setUp(PodContext context, List<Volume> volumes) {
        Map<String, CsiUse> uses = follow(context);
        Map<String, Path> paths = new HashMap<>();
        List<CompletableFuture<Void>> all = new ArrayList<>();
        for (Volume volume : volumes) {
            CsiUse use = uses.get(volume.name());
            if (use != null) {
                paths.put(volume.name(), csi.folders().targetPath(use));
                all.add(inTurn(use.id(), () -> setUp(use, volume))
                        .exceptionallyCompose(
                                failure -> CompletableFuture.failedFuture(PodVolumes.failure(volume.name(), failure))));
            }
        }
        return CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new)).thenApply(done -> paths);
    }

    private CompletableFuture<Void> setUp(CsiUse use, Volume volume) throws IOException {
        VolumeModes.require(use.pod(), volume, use.block());
        CsiSetUp setUp = new CsiSetUp(csi, use, released::containsKey);
        if (setUp.isDone()) {
            return CsiContext.done();
        }
        long start = System.nanoTime();
        return setUp.run()
                .whenComplete((done, failure) -> csi.events()
                        .measurements()
                        .observeSince(
                                Measure.STORAGE_OPERATION,
                                start,
                                "volume_mount",
                                use.plugin(),
                                failure == null ? "success" : "fail-unknown"))
                .thenCompose(done -> expansion.check(use));
    }

    private synchronized void keepLater() {
        if (!isUpkeepDue && !wanted.isEmpty()) {
            isUpkeepDue = true;
            var unused = timers.after(UPKEEP, this::keepAll);
        }
    }

    private synchronized void keepAll() {
        isUpkeepDue = false;
        wanted.values().stream()
                .flatMap(it -> it.values().stream())
                .distinct()
                .filter(use -> !isBusy(use.id()))
                .toList()
                .forEach(this::keep);
        keepLater();
    }

    /** Publishes again where the driver wants that, and expands. */
    private void keep(CsiUse use) {
        var unused = inTurn(use.id(), () -> {
                    CsiSetUp setUp = new CsiSetUp(csi, use, released::containsKey);
                    if (!wanted.containsKey(use.podUid())
                            || csi.drivers().find(use.driver()).isEmpty()) {
                        return CsiContext.done();
                    }
                    return (setUp.isDone() && !setUp.isRenewed() ? CsiContext.done() : setUp.run())
                            .thenCompose(done -> expansion.check(use));
                })
                .exceptionally(failure -> {
                    csi.events()
                            .warning(
                                    use.subject(),
                                    "FailedMount",
                                    Failures.describe(
                                            PodVolumes.failure(use.volume().name(), failure)));
                    return null;
                });
    }

    /** For a pod whose containers have ended. It never fails: what is left after one try is tried again from here, so that a driver that has gone holds up no shutdown. */
    synchronized CompletableFuture<Void> release(String podUid) {
        // Work that is under way may be about to give a volume its record.
        Set<String> ids = Stream.concat(
                        Stream.ofNullable(wanted.remove(podUid))
                                .flatMap(it -> it.values().stream())
                                .map(CsiUse::id),
                        csi.records().all().stream()
                                .filter(record -> record.publications().stream()
                                        .anyMatch(it -> it.podUid().equals(podUid)))
                                .map(CsiRecord::id))
                .collect(Collectors.toCollection(HashSet::new));
        if (ids.isEmpty() || released.putIfAbsent(podUid, ids) != null) {
            return CsiContext.done();
        }
        return CompletableFuture.allOf(
                List.copyOf(ids).stream().map(id -> tearDown(podUid, id)).toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<Void> tearDown(String podUid, String id) {
        return inTurn(id, () -> {
            List<CsiRecord.Publication> own = csi.records().find(id).stream()
                    .flatMap(it -> it.publications().stream())
                    .filter(it -> it.podUid().equals(podUid) && released.containsKey(podUid))
                    .toList();
            return Io.inSequence(
                            own,
                            publication -> Futures.orFailed(() -> Io.get(new CsiTearDown(csi, id, publication)::run))
                                    .whenComplete((done, failure) -> {
                                        if (failure != null) {
                                            csi.events()
                                                    .warning(
                                                            publication.subject(),
                                                            "FailedUnmount",
                                                            "UnmountVolume.TearDown failed for volume \""
                                                                    + publication.name() + "\" : "
                                                                    + Failures.describeAny(failure));
                                        }
                                    }))
                    .handle((done, failure) -> {
                        tornDown(podUid, id, failure == null);
                        return null;
                    });
        });
    }

    private synchronized void tornDown(String podUid, String id, boolean succeeded) {
        String key = podUid + " " + id;
        Optional<Retry> last = Optional.ofNullable(retries.remove(key));
        last.ifPresent(it -> it.timer().close());
        if (!succeeded) {
            Duration delay = last.map(it -> Collections.min(List.of(it.delay().multipliedBy(2), LONGEST_RETRY)))
                    .orElse(FIRST_RETRY);
            retries.put(
                    key,
                    new Retry(
                            timers.after(delay, () -> {
                                var unused = tearDown(podUid, id);
                            }),
                            delay));
        } else if (csi.records().find(id).stream()
                .flatMap(it -> it.publications().stream())
                .noneMatch(it -> it.podUid().equals(podUid))) {
            released.computeIfPresent(podUid, (same, ids) -> ids.remove(id) && ids.isEmpty() ? null : ids);
        }
        if (csi.records().find(id).isEmpty()) {
            expansion.forget(id);
        }
    }

    /** Names a volume of the pod that is being worked on. */
    Optional<String> underWay(String podUid) {
        return wanted.getOrDefault(podUid, Map.of()).entrySet().stream()
                .filter(it -> isBusy(it.getValue().id()))
                .map(it -> "volume \"" + it.getKey() + "\" of the CSI driver "
                        + it.getValue().driver())
                .min(String::compareTo);
    }

    Optional<CsiUse> find(String podUid, String volume) {
        return Optional.ofNullable(wanted.getOrDefault(podUid, Map.of()).get(volume));
    }

    /** Empty unless it is published, and its driver has statistics. */
    CompletableFuture<Optional<VolumeUsage>> usage(CsiUse use, Clock clock) {
        Path target = csi.folders().targetPath(use);
        boolean isPublished = csi.records()
                .find(use.id())
                .flatMap(it -> it.publicationAt(target))
                .filter(it -> it.progress() == CsiRecord.Progress.DONE)
                .isPresent();
        var request = Csi.NodeGetVolumeStatsRequest.newBuilder()
                .setVolumeId(use.handle())
                .setVolumePath(target.toString());
        return csi.drivers()
                .find(use.driver())
                .filter(driver -> isPublished && driver.has(Csi.NodeServiceCapability.Type.GET_VOLUME_STATS))
                .map(driver -> driver.call(CsiDriver.GET_STATS, request.build())
                        .thenApply(answer -> amounts(answer, Csi.VolumeUsage.Unit.BYTES)
                                .map(bytes -> new VolumeUsage(
                                        clock.now(), bytes, amounts(answer, Csi.VolumeUsage.Unit.INODES)))))
                .orElse(CompletableFuture.completedFuture(Optional.empty()));
    }

    private static Optional<VolumeUsage.Amounts> amounts(
            Csi.NodeGetVolumeStatsResponse answer, Csi.VolumeUsage.Unit unit) {
        return answer.getUsageList().stream()
                .filter(it -> it.getUnit() == unit)
                .findFirst()
                .map(it -> new VolumeUsage.Amounts(it.getTotal(), it.getAvailable(), it.getUsed()));
    }
}
