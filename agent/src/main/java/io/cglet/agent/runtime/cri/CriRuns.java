package io.cglet.agent.runtime.cri;

import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.Folders;
import io.cglet.agent.state.StoredFiles;
import io.cglet.wire.Cri;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The runs that have not ended, and what is done for all of them. */
final class CriRuns {
    private final CriHost host;
    private final CriClient client;
    private final StoredFiles<CriRunRecord> records;
    private final Map<ContainerId, CriRunRecord> live = new ConcurrentHashMap<>();
    private final Map<String, CompletableFuture<Cri.Nothing>> removals = new ConcurrentHashMap<>();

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
            if (latest.isPresent()) {
                records.read(latest.get().recordFile())
                        .ifPresent(record -> found.add(new CriRun(host, client, this, record)));
            }
        }
        return found;
    }

    void follow(CriRunRecord record) {
        live.put(record.id(), record);
    }

    /** The dead container goes only once its end is on the disk: until then the runtime is the one that knows it. */
    void update(CriRunRecord record) {
        try {
            if (record.end().isPresent()) {
                live.remove(record.id());
            }
            records.write(CriFiles.of(host.stateDir(), record.id()).recordFile(), record);
            if (record.end().isPresent()) {
                var unused = remove(record.criId()); // if this fails, the next start or the pod's end does it
            }
        } catch (IOException e) {
            host.warn("cannot record a run of " + record.id().pod() + ": " + Failures.describe(e));
        }
    }

    /** containerd refuses to remove a container that it is removing. */
    CompletableFuture<?> remove(String id) {
        CompletableFuture<Cri.Nothing> removal =
                removals.computeIfAbsent(id, same -> client.call(Calls.REMOVE_CONTAINER, Calls.text(id)));
        return removal.whenComplete((done, failure) -> removals.remove(id, removal));
    }

    CompletableFuture<Long> writableLayerBytes(String podUid, String container) {
        return live.values().stream()
                .filter(run ->
                        run.id().podUid().equals(podUid) && run.id().container().equals(container))
                .findFirst()
                .map(run -> client.call(Calls.CONTAINER_STATS, Calls.text(run.criId()), Duration.ofSeconds(10))
                        .handle((stats, justEnded) -> stats == null
                                ? 0
                                : stats.getStats().getWritableLayer().getBytes().getValue()))
                .orElse(CompletableFuture.completedFuture(0L));
    }

    /** A missing log is one that was renamed when the runtime could not be told. */
    CompletableFuture<Void> rotateLogs(NodeConfig.ContainerLogs limits) {
        List<CompletableFuture<?>> reopened = new ArrayList<>();
        for (CriRunRecord run : live.values()) {
            CriFiles files = CriFiles.of(host.stateDir(), run.id());
            File log = files.log().toFile();
            if (log.length() >= limits.maxBytes()) {
                try {
                    rotate(files, limits.maxFiles());
                } catch (IOException e) {
                    reopened.add(CompletableFuture.failedFuture(e)); // the other logs go on
                }
            }
            if (!log.exists()) {
                // It fails if the container has just ended or the runtime is down, and is tried again if that matters.
                reopened.add(
                        client.call(Calls.REOPEN_LOG, Calls.text(run.criId())).handle((done, failure) -> done));
            }
        }
        return CompletableFuture.allOf(reopened.toArray(CompletableFuture<?>[]::new));
    }

    private static void rotate(CriFiles files, int maxFiles) throws IOException {
        List<Long> older = files.rotations();
        Files.move(files.log(), files.rotated(older.isEmpty() ? 1 : older.get(older.size() - 1) + 1));
        for (long number : older.subList(0, Math.max(0, older.size() - (maxFiles - 2)))) {
            Files.deleteIfExists(files.rotated(number));
        }
    }
}
