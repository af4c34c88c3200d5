package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The runs that have not ended, and what is done for all of them. */
final class CriRuns {
    static final Duration STATS_TIMEOUT = Duration.ofSeconds(10);

    private final CriHost host;
    private final CriClient client;
    private final StoredFiles<CriRunRecord> records;
    private final Map<ContainerId, CriRunRecord> live = new ConcurrentHashMap<>();

    private final LogRotator logs;

    private final Map<String, CompletableFuture<?>> removals = new ConcurrentHashMap<>();

    CriRuns(CriHost host, CriClient client, LogRotator logs) {
        this.logs = logs;
        this.host = host;
        this.client = client;
        this.records = new StoredFiles<>(CriRunRecord.class, CriRunRecord.FORMAT, host::warn);
    }

    CriRun begin(CriRunRecord record) throws IOException {
        records.write(CriFiles.of(host.stateDir(), record.id()).recordFile(), record);
        return new CriRun(host, client, this, record);
    }

    List<Run> recover(String podUid) throws IOException {
        List<Run> found = new ArrayList<>();
        for (Path container : Folders.list(CriFiles.containers(host.stateDir(), podUid))) {
            Optional<CriFiles> latest = CriFiles.latest(container);
            Optional<CriRunRecord> record = latest.isEmpty()
                    ? Optional.empty()
                    : records.read(latest.get().recordFile());
            record.ifPresent(it -> found.add(new CriRun(host, client, this, it)));
            record.filter(it -> it.end().isEmpty()).ifPresent(it -> logs.noteAdopted(it.id()));
            // One that has been created and is yet to start still needs them.
            if (record.filter(it -> it.main().isEmpty() && it.end().isEmpty()).isEmpty()) {
                releaseSubPaths(podUid, String.valueOf(container.getFileName()));
            }
        }
        return found;
    }

    void releaseSubPaths(String podUid, String container) {
        try {
            host.mounts().close(podUid, container);
        } catch (IOException e) {
            host.warn("cannot unmount a subPath, and will try again: " + Failures.describe(e));
        }
    }

    void follow(CriRunRecord record) {
        live.put(record.id(), record);
        logs.follow(record);
    }

    /** The dead container goes only once its end is on the disk: until then the runtime is the one that knows it. */
    void update(CriRunRecord record) {
        releaseSubPaths(record.id().podUid(), record.id().container()); // it has started, or never will
        try {
            if (record.end().isPresent()) {
                live.remove(record.id());
                logs.forget(record.id());
            }
            records.write(CriFiles.of(host.stateDir(), record.id()).recordFile(), record);
            if (record.end().isPresent()) {
                var unused = remove(record.criId()).whenComplete((done, failure) -> reportRemoval(record, failure));
            }
        } catch (IOException e) {
            host.warn("cannot save the container state of pod " + record.id().pod() + ": " + Failures.describe(e));
        }
    }

    /** The next start or the pod's end tries again. A removal that the pod's end has overtaken finds nothing. */
    private void reportRemoval(CriRunRecord run, @Nullable Throwable failure) {
        if (failure != null
                && !CriClient.isUnanswered(failure)
                && !CriClient.is(failure, GrpcStatus.Code.NOT_FOUND)
                && !Failures.describe(failure).contains("already in removing state")) {
            host.warn(
                    run.id(),
                    "ContainerGCFailed",
                    "The container runtime could not remove the container that has ended: "
                            + Failures.describe(failure));
        }
    }

    /** containerd refuses to remove a container that it is removing. */
    CompletableFuture<?> remove(String id) {
        var request = Cri.RemoveContainerRequest.newBuilder().setContainerId(id).build();
        var removal = removals.computeIfAbsent(id, same -> client.call(Calls.REMOVE_CONTAINER, request));
        return removal.whenComplete((done, failure) -> removals.remove(id, removal));
    }

    CompletableFuture<DiskUse> writableLayer(String podUid, String container) {
        return live.values().stream()
                .filter(run ->
                        run.id().podUid().equals(podUid) && run.id().container().equals(container))
                .findFirst()
                .map(run -> Cri.ContainerStatsRequest.newBuilder().setContainerId(run.criId()))
                .map(request -> client.call(Calls.CONTAINER_STATS, request.build(), STATS_TIMEOUT)
                        .handle((stats, justEnded) -> stats == null
                                ? DiskUse.NONE
                                : Calls.diskUse(stats.getStats().getWritableLayer())))
                .orElse(CompletableFuture.completedFuture(DiskUse.NONE));
    }
}
