package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.wire.Cri;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The runs that have not ended, and what is done for all of them. */
final class CriRuns {
    static final Duration STATS_TIMEOUT = Duration.ofSeconds(10);

    private final CriHost host;
    private final CriClient client;
    private final StoredFiles<CriRunRecord> records;
    private final Map<ContainerId, CriRunRecord> live = new ConcurrentHashMap<>();

    /** Those whose logs nobody rotated while the agent was away. */
    private final Set<ContainerId> adopted = ConcurrentHashMap.newKeySet();

    private final Map<String, CompletableFuture<?>> removals = new ConcurrentHashMap<>();

    CriRuns(CriHost host, CriClient client) {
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
            record.filter(it -> it.end().isEmpty()).ifPresent(it -> adopted.add(it.id()));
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
    }

    /** The dead container goes only once its end is on the disk: until then the runtime is the one that knows it. */
    void update(CriRunRecord record) {
        releaseSubPaths(record.id().podUid(), record.id().container()); // it has started, or never will
        try {
            if (record.end().isPresent()) {
                live.remove(record.id());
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

    /** A missing log is one that was renamed when the runtime could not be told. */
    CompletableFuture<Void> rotateLogs(NodeConfig.ContainerLogs limits) {
        List<CompletableFuture<?>> reopened = new ArrayList<>();
        for (CriRunRecord run : live.values()) {
            try {
                reopened.add(rotateLog(run, limits));
            } catch (IOException e) {
                reopened.add(CompletableFuture.failedFuture(e)); // the other logs go on
            }
        }
        return CompletableFuture.allOf(reopened.toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<?> rotateLog(CriRunRecord run, NodeConfig.ContainerLogs limits) throws IOException {
        RunLog files = host.logsOf(run.id().podUid()).of(run.id());
        File log = files.current().toFile();
        if (log.length() >= limits.maxBytes()) {
            rotate(files, limits.maxFiles());
        }
        if (!log.exists()) {
            return reopen(run, files, limits);
        }
        adopted.remove(run.id());
        return CompletableFuture.completedFuture(null);
    }

    /** It is no trouble if the container has just ended. Any failure is tried again at the next check. */
    private CompletableFuture<?> reopen(CriRunRecord run, RunLog files, NodeConfig.ContainerLogs limits) {
        var request = Cri.ReopenContainerLogRequest.newBuilder().setContainerId(run.criId());
        return client.call(Calls.REOPEN_LOG, request.build()).handle((done, failure) -> {
            if (failure == null && adopted.remove(run.id())) {
                Io.run(() -> trim(files, limits.maxBytes() * (limits.maxFiles() - 1)));
            } else if (failure != null
                    && !CriClient.isUnanswered(failure)
                    && run.main().filter(host.processes()::isAlive).isPresent()) {
                throw new CompletionException(failure);
            }
            return done;
        });
    }

    private static void rotate(RunLog files, int maxFiles) throws IOException {
        List<Long> older = files.rotations();
        Files.move(files.current(), files.rotated(older.isEmpty() ? 1 : older.get(older.size() - 1) + 1));
        for (long number : older.subList(0, Math.max(0, older.size() - (maxFiles - 2)))) {
            Files.deleteIfExists(files.rotated(number));
        }
    }

    /** If the newest rotated part is too large by itself, leaves only the whole lines at its end. Needs no free space. */
    private static void trim(RunLog files, long keptBytes) throws IOException {
        List<Long> parts = files.rotations();
        if (parts.isEmpty() || Files.size(files.rotated(parts.get(parts.size() - 1))) <= keptBytes) {
            return;
        }
        for (long number : parts.subList(0, parts.size() - 1)) {
            Files.deleteIfExists(files.rotated(number));
        }
        Path newest = files.rotated(parts.get(parts.size() - 1));
        try (InputStream in = new BufferedInputStream(Files.newInputStream(newest));
                FileChannel out = FileChannel.open(newest, StandardOpenOption.WRITE)) {
            in.skipNBytes(out.size() - keptBytes - 1);
            int skipped;
            do {
                skipped = in.read();
            } while (skipped >= 0 && skipped != '\n');
            out.truncate(in.transferTo(Channels.newOutputStream(out)));
        }
    }
}
