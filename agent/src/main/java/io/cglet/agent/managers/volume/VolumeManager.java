package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Sets up, updates and removes the volumes of pods, and tells runtimes what to mount. The work is done off the loop. */
public final class VolumeManager implements ResourceManager, ContainerMounts {
    /** One pod's volumes. They are {@code inUse} while anything may be mounted. */
    private static final class Tracked {
        final PodVolumes volumes;
        final SerialQueue queue;
        volatile boolean inUse;

        Tracked(PodVolumes volumes, SerialQueue queue) {
            this.volumes = volumes;
            this.queue = queue;
        }
    }

    private final StateDir stateDir;
    private final Mounter mounter;
    private final ClaimManager claims;
    private final EventLog events;
    private final Executor workers;
    private final Map<String, Tracked> pods = new ConcurrentHashMap<>();

    public VolumeManager(StateDir stateDir, Mounter mounter, ClaimManager claims, EventLog events, Executor workers) {
        this.stateDir = stateDir;
        this.mounter = mounter;
        this.claims = claims;
        this.events = events;
        this.workers = workers;
    }

    private Tracked track(String uid) {
        return pods.computeIfAbsent(
                uid,
                same -> new Tracked(new PodVolumes(stateDir, uid, mounter, claims, events), new SerialQueue(workers)));
    }

    /** Does nothing for a pod that has no volumes. */
    private CompletableFuture<Void> submit(String uid, Function<Tracked, Io.Task> work) {
        Tracked pod = pods.get(uid);
        return pod == null
                ? CompletableFuture.completedFuture(null)
                : pod.queue.submit(() -> {
                    Io.run(work.apply(pod));
                    return CompletableFuture.completedFuture(null);
                });
    }

    @Override
    public Set<String> recover() throws IOException {
        for (String uid : PodVolumes.podUids(stateDir)) {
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
        if (!context.pod().mountedVolumes().isEmpty()) {
            track(context.uid());
        }
        return submit(context.uid(), pod -> () -> {
                    pods.putIfAbsent(context.uid(), pod); // a release may have been ahead of this in the queue
                    pod.inUse = true;
                    pod.volumes.setUp(context, container, hasSandbox);
                    pod.volumes.readEnvFiles(
                            context.pod().spec().container(container).orElseThrow());
                })
                .exceptionally(failure -> {
                    throw NotReady.in(failure)
                            .orElseGet(() -> NotReady.creating("FailedMount", Failures.describe(failure)));
                });
    }

    @Override
    public Map<EnvVar.FileKeyRef, String> takeFileVariables(String podUid, String container) {
        Tracked pod = pods.get(podUid);
        return pod == null ? Map.of() : pod.volumes.takeFileVariables(container);
    }

    @Override
    public CompletableFuture<Void> refresh(PodContext context) {
        return submit(context.uid(), pod -> () -> pod.volumes.refresh(context));
    }

    @Override
    public boolean holds(String podUid) {
        Tracked pod = pods.get(podUid);
        return pod != null && (pod.queue.isBusy() || pod.inUse);
    }

    @Override
    public CompletableFuture<Void> release(String podUid, StopKind kind) {
        return submit(podUid, pod -> () -> {
            pod.volumes.tearDown(kind);
            pod.inUse = false;
            if (kind == StopKind.FINAL) {
                pods.remove(podUid);
            }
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
        new SubPathMounts(stateDir.sandboxes().resolve(podUid), mounter).release(container);
    }

    /** What a pod has written to each of its emptyDirs on disk. Blocks. */
    public Map<String, DiskUse> emptyDirUse(String podUid) {
        Tracked pod = pods.get(podUid);
        return pod == null ? Map.of() : Io.get(pod.volumes::diskUse);
    }
}
