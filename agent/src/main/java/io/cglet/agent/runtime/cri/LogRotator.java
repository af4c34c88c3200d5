package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Io;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watch;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Rotates the logs that the runtime writes. One that grows is polled, and a quiet one is watched for its next write. Thread-safe. */
final class LogRotator {
    private static final Duration POLL = Duration.ofSeconds(2);

    private final CriHost host;
    private final CriClient client;
    private final Supplier<NodeConfig.ContainerLogs> limits;
    private final Consumer<Throwable> failures;
    private final Map<ContainerId, CriRunRecord> live = new ConcurrentHashMap<>();
    private final Map<ContainerId, Long> lastBytes = new HashMap<>();
    private final Map<ContainerId, Watch> quiet = new HashMap<>();

    /** Those whose logs nobody rotated while the agent was away. */
    private final Set<ContainerId> adopted = ConcurrentHashMap.newKeySet();

    private boolean polling;

    LogRotator(
            CriHost host, CriClient client, Supplier<NodeConfig.ContainerLogs> limits, Consumer<Throwable> failures) {
        this.host = host;
        this.client = client;
        this.limits = limits;
        this.failures = failures;
    }

    void noteAdopted(ContainerId id) {
        adopted.add(id);
    }

    synchronized void follow(CriRunRecord run) {
        live.put(run.id(), run);
        pollIfAnyGrows();
    }

    synchronized void forget(ContainerId id) {
        live.remove(id);
        adopted.remove(id);
        unwatch(id);
    }

    /** For a change of the limits. */
    synchronized void checkAll() {
        List.copyOf(quiet.keySet()).forEach(this::unwatch);
    }

    synchronized void stop() {
        List<ContainerId> all = List.copyOf(live.keySet());
        live.clear();
        all.forEach(this::unwatch);
    }

    private synchronized void unwatch(ContainerId id) {
        lastBytes.remove(id);
        Optional.ofNullable(quiet.remove(id)).ifPresent(Watch::close);
        pollIfAnyGrows();
    }

    private synchronized List<CriRunRecord> growing() {
        return live.values().stream()
                .filter(run -> !quiet.containsKey(run.id()))
                .toList();
    }

    private void pollIfAnyGrows() {
        if (!polling && quiet.size() < live.size()) {
            polling = true;
            var unused = host.after(POLL)
                    .thenCompose(due -> rotateLogs(limits.get()))
                    .whenComplete((done, failure) -> polled(failure));
        }
    }

    private void polled(@Nullable Throwable failure) {
        synchronized (this) {
            polling = false;
            pollIfAnyGrows();
        }
        Optional.ofNullable(failure).ifPresent(failures);
    }

    private synchronized void watchIfQuiet(ContainerId id, File log) {
        long bytes = log.length();
        if (live.containsKey(id) && Objects.equals(lastBytes.put(id, bytes), bytes)) {
            AtomicBoolean heard = new AtomicBoolean();
            try {
                quiet.put(id, host.watcher().onChange(log.toPath(), change -> {
                    if (!heard.getAndSet(true)) {
                        host.workers().execute(() -> unwatch(id));
                    }
                }));
            } catch (KernelException noWatchLeft) {
                return;
            }
            if (log.length() != bytes) {
                unwatch(id);
            }
        }
    }

    private CompletableFuture<Void> rotateLogs(NodeConfig.ContainerLogs limits) {
        List<CompletableFuture<?>> reopened = new ArrayList<>();
        for (CriRunRecord run : growing()) {
            try {
                reopened.add(rotateLog(run, limits));
            } catch (IOException e) {
                reopened.add(CompletableFuture.failedFuture(e)); // the other logs go on
            }
        }
        return CompletableFuture.allOf(reopened.toArray(CompletableFuture<?>[]::new));
    }

    /** A missing log is one that was renamed when the runtime could not be told. */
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
        watchIfQuiet(run.id(), log);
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
