package io.cglet.agent.managers.dra;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.pods.devices.ClaimFiles;
import io.cglet.agent.pods.devices.PodClaims;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.source.ResourceClaims;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Has drivers prepare a pod's ResourceClaims before its sandbox, and unprepare each after its last pod. A pod's record reaches
 * the disk before a driver hears of it, and goes only when the driver has let go. All steps run on the loop.
 */
public final class DraManager implements ResourceManager {
    private final Dependencies deps;
    private final PodStore store;
    private final DraRegistry registry;
    private final ClaimFiles files;
    private final Executor disk;

    /** By pod UID. The disk has at least the claims that these have. */
    private final Map<String, PodClaims> records = new HashMap<>();

    /** By the UID of a pod or of a claim. The work on each is done one piece at a time. */
    private final Map<String, SerialQueue> queues = new HashMap<>();

    /** Pods that have stopped and keep their claims, since they are to run again, or this agent can do no more for them. */
    private final Set<String> kept = new HashSet<>();

    /** The drivers that have a gauge, which has to go back to zero. */
    private final Set<String> counted = new HashSet<>();

    public DraManager(Dependencies deps, PodStore store, DraRegistry registry, ClaimFiles files, Executor disk)
            throws IOException {
        this.deps = deps;
        this.store = store;
        this.registry = registry;
        this.files = files;
        this.disk = disk;
        files.load().forEach(pod -> records.put(pod.uid(), pod));
        registry.onChange(() -> {
            store.all().stream().filter(this::mayHaveClaims).forEach(store::retryStarts);
            countClaims();
        });
    }

    /** An extended resource that the node does not have may stand for a DeviceClass. */
    private boolean mayHaveClaims(PodEntry entry) {
        return entry.state().source().isScheduled()
                && (!entry.pod().spec().resourceClaims().isEmpty()
                        || entry.plan().requested().keySet().stream()
                                .anyMatch(it -> ClusterNode.isExtended(it)
                                        && !store.emptyNode().offers(it)));
    }

    private boolean isPrepared(String podUid) {
        return Optional.ofNullable(records.get(podUid))
                .filter(it -> it.bootId().equals(deps.clock().bootId()))
                .isPresent();
    }

    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
        kept.remove(entry.uid());
        if (!mayHaveClaims(entry) || isPrepared(entry.uid())) {
            return done();
        }
        store.noteWaiting(entry, "Preparing its ResourceClaims");
        return inTurn(
                        entry.uid(),
                        () -> isPrepared(entry.uid()) ? done() : timed("PrepareResources", () -> prepareAll(entry)))
                .whenComplete((done, failure) -> store.noteWaiting(entry, ""))
                .exceptionally(failure -> {
                    throw NotReady.creating(
                            "FailedPrepareDynamicResources",
                            "Failed to prepare dynamic resources: " + Failures.describeAny(failure));
                });
    }

    private CompletableFuture<Void> prepareAll(PodEntry entry) {
        ResourceClaims cluster =
                Io.get(() -> registry.cluster().orElseThrow(() -> new IOException("this agent is in no cluster")));
        return cluster.of(entry.pod())
                .thenComposeAsync(
                        claims -> {
                            // A pod whose driver was never there leaves nothing to wait for when it is deleted.
                            claims.forEach(claim -> claim.drivers().forEach(this::driver));
                            PodClaims before = records.getOrDefault(
                                    entry.uid(),
                                    new PodClaims(entry.uid(), entry.state().key(), "", List.of(), List.of()));
                            Map<String, AllocatedClaim> all = new LinkedHashMap<>();
                            Stream.concat(before.claims().stream(), claims.stream())
                                    .forEach(it -> all.put(it.uid(), it));
                            PodClaims intent = before.unprepared(List.copyOf(all.values()));
                            List<PodClaims.Device> devices = new ArrayList<>();
                            return (intent.equals(records.get(entry.uid())) ? done() : save(intent))
                                    .thenCompose(saved -> each(
                                            claims,
                                            claim -> inTurn(
                                                    claim.uid(),
                                                    () -> each(
                                                            claim.drivers(),
                                                            name -> driver(name)
                                                                    .prepare(claim)
                                                                    .thenAcceptAsync(devices::addAll, deps.loop())))))
                                    .thenCompose(prepared -> save(new PodClaims(
                                            intent.uid(),
                                            intent.pod(),
                                            deps.clock().bootId(),
                                            intent.claims(),
                                            devices)));
                        },
                        deps.loop());
    }

    private DraDriver driver(String name) {
        return Io.get(() -> registry.driver(name));
    }

    @Override
    public ContainerEdits editsOf(PodEntry entry, String container) {
        List<String> names = devicesOf(entry.uid()).stream()
                .filter(it -> it.container().equals(container))
                .flatMap(it -> it.claim().orElseThrow().cdiDevices().stream())
                .distinct()
                .toList();
        return new ContainerEdits(Map.of(), List.of(), List.of(), names, Map.of());
    }

    @Override
    public List<HeldDevice> devicesOf(String podUid) {
        return Optional.ofNullable(records.get(podUid))
                .map(it -> it.held(registry::healthOf))
                .orElse(List.of());
    }

    /** The cluster frees a pod's claims as soon as it has ended, and may allocate their devices to another. */
    @Override
    public boolean delaysEnd(String podUid) {
        return records.containsKey(podUid) || queues.containsKey(podUid);
    }

    @Override
    public boolean holds(String podUid) {
        return delaysEnd(podUid) && !kept.contains(podUid);
    }

    @Override
    public CompletableFuture<Void> release(String podUid, StopKind kind) {
        if (!delaysEnd(podUid)) {
            return done();
        }
        if (kind != StopKind.FINAL) {
            kept.add(podUid);
            return done();
        }
        CompletableFuture<Void> released =
                inTurn(podUid, () -> timed("UnprepareResources", () -> unprepareAll(podUid)));
        return released.exceptionallyCompose(failure -> {
            // An agent that stops every pod may have stopped the driver's. The next agent goes on from the record.
            if (store.isDraining()) {
                kept.add(podUid);
                return done();
            }
            return CompletableFuture.failedFuture(failure);
        });
    }

    private CompletableFuture<Void> unprepareAll(String podUid) {
        PodClaims pod = records.get(podUid);
        if (pod == null) {
            return done();
        }
        // This has to work on a full disk, so the record is not rewritten. No pod that has ended for good is prepared
        // from it.
        records.put(podUid, pod.unprepared(pod.claims()));
        return each(pod.claims(), claim -> inTurn(claim.uid(), () -> leave(podUid, claim)))
                .thenCompose(left -> onDisk(() -> files.delete(podUid)))
                .thenRun(() -> {
                    records.remove(podUid);
                    kept.remove(podUid);
                    countClaims();
                });
    }

    private CompletableFuture<Void> leave(String podUid, AllocatedClaim claim) {
        boolean isShared =
                records.values().stream().anyMatch(other -> !other.uid().equals(podUid) && other.has(claim.uid()));
        return each(isShared ? List.of() : claim.drivers(), name -> driver(name).unprepare(claim))
                .thenRun(() -> records.computeIfPresent(
                        podUid,
                        (same, pod) -> pod.unprepared(pod.claims().stream()
                                .filter(it -> !it.equals(claim))
                                .toList())));
    }

    @Override
    public Set<String> recover() {
        return Set.copyOf(records.keySet());
    }

    private CompletableFuture<Void> save(PodClaims pod) {
        return onDisk(() -> files.save(pod)).thenRun(() -> {
            records.put(pod.uid(), pod);
            countClaims();
        });
    }

    private void countClaims() {
        Map<String, Set<String>> byDriver = new HashMap<>();
        counted.forEach(name -> byDriver.put(name, new HashSet<>()));
        records.values().stream()
                .flatMap(pod -> pod.devices().stream())
                .forEach(it -> Stream.of(it.driver(), "<any>")
                        .forEach(name -> byDriver.computeIfAbsent(name, any -> new HashSet<>())
                                .add(it.claimUid())));
        counted.addAll(byDriver.keySet());
        byDriver.forEach((name, claims) -> deps.measurements().gauge(Measure.DRA_CLAIMS, claims::size, name));
    }

    private CompletableFuture<Void> onDisk(Io.Task work) {
        return backOnLoop(CompletableFuture.runAsync(() -> Io.run(work), disk));
    }

    /** What follows runs on the loop, after a failure too. */
    private CompletableFuture<Void> backOnLoop(CompletableFuture<Void> work) {
        return work.whenCompleteAsync((done, failure) -> {}, deps.loop());
    }

    /** One after another, as far as the first failure. */
    private <T> CompletableFuture<Void> each(List<T> items, Function<T, CompletableFuture<Void>> step) {
        CompletableFuture<Void> all = done();
        for (T item : items) {
            all = backOnLoop(all.thenCompose(before -> step.apply(item)));
        }
        return all;
    }

    private CompletableFuture<Void> inTurn(String uid, Supplier<CompletableFuture<Void>> work) {
        SerialQueue queue = queues.computeIfAbsent(uid, any -> new SerialQueue(deps.loop()));
        return queue.submit(work)
                .whenCompleteAsync(
                        (done, failure) -> {
                            if (!queue.isBusy()) {
                                queues.remove(uid, queue);
                            }
                        },
                        deps.loop());
    }

    private CompletableFuture<Void> timed(String operation, Supplier<CompletableFuture<Void>> work) {
        long startNanos = System.nanoTime();
        return Futures.orFailed(work)
                .whenComplete((done, failure) -> deps.measurements()
                        .observeSince(Measure.DRA_OPERATION, startNanos, operation, Boolean.toString(failure != null)));
    }

    private static CompletableFuture<Void> done() {
        return CompletableFuture.completedFuture(null);
    }
}
