package io.cglet.agent.runtime.cri;

import io.cglet.agent.config.ImageConfig;
import io.cglet.agent.loop.Io;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.StoredFiles;
import io.cglet.agent.volume.KeptVolumes;
import io.cglet.agent.volume.PodVolumes;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.wire.Cri;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One pod's sandbox, volumes and folder. What changes them is done in the order in which it was asked. */
final class CriPod {
    /** A sandbox that is ready, what it was made from, and where the pod's volumes are, by name. */
    record Placed(
            Sandbox sandbox,
            Cri.SandboxConfig config,
            Map<String, Path> volumes,
            Optional<Path> hostsFile,
            OptionalLong userRange) {}

    private final CriHost host;
    private final CriClient client;
    private final String uid;
    private final Path folder;
    private final PodVolumes volumes;
    private final StoredFiles<SandboxRecord> records;
    private final Map<String, ContainerPreparer.Ready> ready = new ConcurrentHashMap<>();
    private volatile Optional<SandboxRecord> record = Optional.empty();
    private volatile Optional<Sandbox> sandbox = Optional.empty();
    private volatile OptionalLong userRange = OptionalLong.empty();

    /** Whether there may be a sandbox or a mount. */
    private volatile boolean used;

    /** Whether an earlier agent may have made a sandbox whose record is lost. */
    private volatile boolean unrecorded;

    private volatile boolean keptVolumes;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(null);

    private CriPod(CriHost host, CriClient client, String uid) {
        this.host = host;
        this.client = client;
        this.uid = uid;
        this.folder = host.stateDir().sandboxes().resolve(uid);
        this.volumes = new PodVolumes(host.stateDir(), uid, host.mounter(), host.events());
        this.records = new StoredFiles<>(SandboxRecord.class, SandboxRecord.FORMAT, host::warn);
    }

    static CriPod fresh(CriHost host, CriClient client, String uid) {
        return new CriPod(host, client, uid);
    }

    static CriPod recovered(CriHost host, CriClient client, String uid) throws IOException {
        CriPod pod = new CriPod(host, client, uid);
        pod.used = Files.exists(pod.recordFile())
                || Files.exists(pod.folder.resolve("sandbox.json.damaged"))
                || Files.exists(pod.folder.resolve("volumes"));
        pod.record = pod.records.read(pod.recordFile());
        pod.unrecorded = pod.record.isEmpty();
        pod.userRange = pod.record.map(SandboxRecord::userRange).orElse(OptionalLong.empty());
        pod.sandbox = pod.record
                .filter(it -> it.bootId().equals(host.clock().bootId()))
                .flatMap(SandboxRecord::made)
                .map(pod::watched);
        return pod;
    }

    private Path recordFile() {
        return folder.resolve("sandbox.json");
    }

    private Sandbox watched(SandboxRecord.Made made) {
        return new Sandbox(
                made.id(), made.addresses(), made.process().map(host::exitOf).orElseGet(CompletableFuture::new));
    }

    Optional<Sandbox> sandbox() {
        return sandbox;
    }

    PodVolumes volumes() {
        return volumes;
    }

    OptionalLong userRange() {
        return userRange;
    }

    void takeUserRange(long first) {
        userRange = OptionalLong.of(first);
    }

    synchronized boolean holdsAnything() {
        return used || !last.isDone();
    }

    boolean needsTearDown() {
        return holdsAnything() || keptVolumes;
    }

    /** The result completes after this has stopped counting as work under way. */
    private synchronized <T> CompletableFuture<T> inTurn(Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> result =
                last.handle((before, failure) -> work).thenComposeAsync(Supplier::get, host.workers());
        last = result;
        return result.copy();
    }

    /** Waits for a runtime that is down. */
    CompletableFuture<Optional<Sandbox>> restoreSandbox(PodContext context) {
        return inTurn(() -> findUnrecorded(context))
                .thenApply(done -> sandbox)
                .exceptionallyCompose(failure -> CriClient.isSilence(failure)
                        ? host.after(Duration.ofSeconds(1)).thenCompose(due -> restoreSandbox(context))
                        : CompletableFuture.failedFuture(failure));
    }

    /** A new sandbox would end the containers in the old one, so the runtime is asked for that first. */
    private CompletableFuture<Void> findUnrecorded(PodContext context) {
        if (!unrecorded) {
            return CompletableFuture.completedFuture(null);
        }
        return listSandboxes()
                .thenCompose(all -> Io.inTurn(
                        all.stream().filter(it -> !it.getNotReady()).limit(1).toList(),
                        found -> status(found.getId()).thenAccept(status -> adopt(found, status, context))))
                .thenRun(() -> unrecorded = false);
    }

    private void adopt(Cri.SandboxList.Item found, Cri.SandboxStatus status, PodContext context) {
        used = true;
        userRange = status.getStatus().getLinux().getNamespaces().getOptions().getUsers().getUidsList().stream()
                .mapToLong(range -> Integer.toUnsignedLong(range.getHost()))
                .findFirst();
        made(found.getId(), status, context)
                .ifPresent(made -> take(found.getMetadata().getAttempt(), made));
    }

    /** No exit tells of the end of a sandbox without a process, so the runtime is asked before each start in it. */
    private CompletableFuture<Void> checkSandbox() {
        return Io.inTurn(
                sandbox
                        .filter(it -> record.flatMap(SandboxRecord::made)
                                .flatMap(SandboxRecord.Made::process)
                                .isEmpty())
                        .stream()
                        .toList(),
                it -> status(it.id())
                        .thenApply(status -> status.getStatus().getNotReady())
                        .exceptionallyCompose(failure -> CriClient.is(failure, Status.Code.NOT_FOUND)
                                ? CompletableFuture.completedFuture(true)
                                : CompletableFuture.failedFuture(failure))
                        .thenAccept(ended -> {
                            if (ended) {
                                it.lost().complete(null);
                            }
                        }));
    }

    private CompletableFuture<Cri.SandboxStatus> status(String id) {
        return client.call(Calls.SANDBOX_STATUS, Calls.inDetail(id));
    }

    CompletableFuture<Placed> ensureSandbox(
            PodContext context,
            String container,
            ImageConfig settings,
            LongSupplier freeUserRange,
            CompletableFuture<?> wanted) {
        return inTurn(() -> findUnrecorded(context)
                .thenCompose(found -> checkSandbox())
                .thenCompose(checked -> place(context, container, settings, freeUserRange, wanted)));
    }

    private CompletableFuture<Placed> place(
            PodContext context,
            String container,
            ImageConfig settings,
            LongSupplier freeUserRange,
            CompletableFuture<?> wanted) {
        if (wanted.isDone()) {
            throw new CancellationException();
        }
        used = true;
        Map<String, Path> paths = setUpVolumes(context, container);
        OptionalLong users = PodFields.hasOwnUsers(context.pod())
                ? OptionalLong.of(freeUserRange.getAsLong())
                : OptionalLong.empty();
        IntFunction<Cri.SandboxConfig> config =
                attempt -> Io.get(() -> new SandboxConfigs(context, host.stateDir(), settings, users).of(attempt));
        return sandbox.filter(it -> !it.lost().isDone())
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> replaceSandbox(context, config))
                .thenApply(made -> new Placed(
                        made,
                        config.apply(record.orElseThrow().attempt()),
                        paths,
                        Io.get(() -> new PodNames(context.pod(), settings.dns())
                                .writeHosts(volumes.hostsFile(), made.addresses())),
                        users));
    }

    private Map<String, Path> setUpVolumes(PodContext context, String container) {
        try {
            return volumes.setUp(context, container, sandbox.isPresent());
        } catch (IOException e) {
            throw NotReady.creating("FailedMount", Failures.describe(e));
        }
    }

    private CompletableFuture<Sandbox> replaceSandbox(PodContext context, IntFunction<Cri.SandboxConfig> config) {
        sandbox = Optional.empty();
        ready.clear();
        // The runtime may still hold the name of a sandbox that it was told to give up.
        int attempt = record.map(it -> it.attempt() + 1).orElse(0);
        save(new SandboxRecord(host.clock().bootId(), attempt, userRange, Optional.empty()));
        return removeSandboxes()
                .thenCompose(removed -> client.call(
                        Calls.RUN_SANDBOX,
                        Cri.RunSandbox.newBuilder()
                                .setConfig(config.apply(attempt))
                                .setHandler(context.handler())
                                .build()))
                .thenCompose(id -> status(id.getValue()).thenApply(status -> made(id.getValue(), status, context)))
                .thenApply(made -> take(
                        attempt,
                        made.orElseThrow(
                                () -> new IllegalStateException("it has ended, or is not in " + context.cgroup()))))
                .exceptionally(failure -> {
                    throw NotReady.creating(
                            "FailedCreatePodSandBox", "Failed to create pod sandbox: " + Failures.describe(failure));
                });
    }

    private Sandbox take(int attempt, SandboxRecord.Made made) {
        save(new SandboxRecord(host.clock().bootId(), attempt, userRange, Optional.of(made)));
        sandbox = Optional.of(watched(made));
        return sandbox.get();
    }

    /** Empty if it has ended. */
    private Optional<SandboxRecord.Made> made(String id, Cri.SandboxStatus status, PodContext context) {
        Optional<ProcessId> process = Io.get(() -> host.processIn(context.cgroup(), status.getInfoMap()));
        if (status.getStatus().getNotReady()
                || (process.isEmpty() && Io.get(() -> CriHost.pidIn(status.getInfoMap())) > 0)) {
            return Optional.empty();
        }
        Cri.SandboxStatus.Network network = status.getStatus().getNetwork();
        List<String> addresses = Stream.concat(
                        Stream.of(network.getAddress()),
                        network.getOtherAddressesList().stream().map(Cri.Text::getValue))
                .filter(address -> !address.isEmpty() && !context.pod().spec().hostNetwork())
                .toList();
        return Optional.of(new SandboxRecord.Made(id, process, addresses));
    }

    private void save(SandboxRecord next) {
        Io.run(() -> records.write(recordFile(), next));
        record = Optional.of(next);
    }

    private CompletableFuture<List<Cri.SandboxList.Item>> listSandboxes() {
        return Sandboxes.list(client, Map.of(Labels.OWNER, Labels.owner(host.stateDir()), Labels.POD_UID, uid));
    }

    private CompletableFuture<Void> removeSandboxes() {
        return listSandboxes().thenCompose(all -> Sandboxes.remove(client, all));
    }

    /** A container that was readied and has not started since keeps its images, so a start that is put off pulls nothing. */
    CompletableFuture<Void> ready(String container, ContainerPreparer preparer) {
        return preparer.prepare(Optional.ofNullable(ready.get(container)))
                .thenAccept(result -> ready.put(container, result));
    }

    ContainerPreparer.Ready readyToStart(String container) {
        return Optional.ofNullable(ready.get(container))
                .orElseThrow(() -> NotReady.creating("SandboxChanged", "Its sandbox has been replaced"));
    }

    void tried(String container) {
        ready.remove(container);
    }

    CompletableFuture<Void> refresh(PodContext context) {
        return inTurn(() -> {
            if (sandbox.isPresent()) {
                Io.run(() -> volumes.refresh(context));
            }
            return CompletableFuture.completedFuture(null);
        });
    }

    CompletableFuture<Void> stop(KeptVolumes kept) {
        return inTurn(() -> {
            sandbox = Optional.empty();
            ready.clear();
            return (used ? removeSandboxes() : CompletableFuture.<Void>completedFuture(null))
                    .thenRun(() -> Io.run(() -> {
                        volumes.tearDown(kept);
                        Files.deleteIfExists(recordFile());
                        keptVolumes = kept != KeptVolumes.NONE;
                        used = false;
                        unrecorded = false;
                    }));
        });
    }
}
