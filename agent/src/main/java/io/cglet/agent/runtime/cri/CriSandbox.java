package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.cri.grpc.GrpcStatus;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** One pod's sandbox in the runtime, and its record. {@link CriPod} makes one change at a time. */
final class CriSandbox {
    private final CriHost host;
    private final CriClient client;
    private final String uid;
    private final Path recordFile;
    private final StoredFiles<SandboxRecord> records;
    private volatile Optional<SandboxRecord> record = Optional.empty();
    private volatile Optional<Sandbox> sandbox = Optional.empty();
    private volatile OptionalLong userRange = OptionalLong.empty();

    /** Whether an earlier agent may have made a sandbox whose record is lost. */
    private volatile boolean unrecorded;

    private volatile boolean isOfThisAgent = true;

    CriSandbox(CriHost host, CriClient client, String uid) {
        this.host = host;
        this.client = client;
        this.uid = uid;
        this.recordFile = host.stateDir().sandboxes().resolve(uid).resolve("sandbox.json");
        this.records = new StoredFiles<>(SandboxRecord.class, SandboxRecord.FORMAT, host::warn);
    }

    void recover() throws IOException {
        isOfThisAgent = false;
        record = records.read(recordFile);
        unrecorded = record.isEmpty();
        userRange = record.map(SandboxRecord::userRange).orElse(OptionalLong.empty());
        sandbox = record.filter(it -> it.bootId().equals(host.clock().bootId()))
                .flatMap(SandboxRecord::made)
                .map(this::watched);
    }

    private Sandbox watched(SandboxRecord.Made made) {
        return new Sandbox(
                made.id(), made.addresses(), made.process().map(host::exitOf).orElseGet(CompletableFuture::new));
    }

    Optional<Sandbox> current() {
        return sandbox;
    }

    int attempt() {
        return record.orElseThrow().attempt();
    }

    OptionalLong userRange() {
        return userRange;
    }

    void takeUserRange(long first) {
        userRange = OptionalLong.of(first);
    }

    /** A new sandbox would end the containers in the old one, so the runtime is asked for that first. */
    CompletableFuture<Void> findUnrecorded(PodContext context) {
        if (!unrecorded) {
            return CompletableFuture.completedFuture(null);
        }
        return list().thenCompose(all -> Io.inSequence(
                        all.stream().filter(it -> !it.getNotReady()).limit(1).toList(),
                        found -> status(found.getId()).thenAccept(status -> adopt(found, status, context))))
                .thenRun(() -> unrecorded = false);
    }

    private void adopt(Cri.PodSandbox found, Cri.PodSandboxStatusResponse status, PodContext context) {
        userRange = status.getStatus().getLinux().getNamespaces().getOptions().getUsers().getUidsList().stream()
                .mapToLong(range -> Integer.toUnsignedLong(range.getHost()))
                .findFirst();
        made(found.getId(), status, context)
                .ifPresent(made -> take(found.getMetadata().getAttempt(), made));
    }

    /** No exit tells of the end of a sandbox without a process, so the runtime is asked before each start in it. */
    CompletableFuture<Void> check() {
        Optional<ProcessId> process = record.flatMap(SandboxRecord::made).flatMap(SandboxRecord.Made::process);
        if (sandbox.isEmpty() || process.isPresent()) {
            return CompletableFuture.completedFuture(null);
        }
        Sandbox known = sandbox.get();
        return status(known.id())
                .thenApply(status -> status.getStatus().getNotReady())
                .exceptionallyCompose(failure -> CriClient.is(failure, GrpcStatus.Code.NOT_FOUND)
                        ? CompletableFuture.completedFuture(true)
                        : CompletableFuture.failedFuture(failure))
                .thenAccept(ended -> {
                    if (ended) {
                        known.lost().complete(null);
                    }
                });
    }

    private CompletableFuture<Cri.PodSandboxStatusResponse> status(String id) {
        var request = Cri.PodSandboxStatusRequest.newBuilder().setPodSandboxId(id);
        return client.call(Calls.SANDBOX_STATUS, request.setVerbose(true).build());
    }

    /** Asks for the configuration once the old sandbox and its containers are gone. */
    CompletableFuture<Sandbox> replace(PodContext context, IntFunction<Cri.PodSandboxConfig> config) {
        sandbox = Optional.empty();
        // The runtime may still hold the name of a sandbox that it was told to give up.
        int attempt = record.map(it -> it.attempt() + 1).orElse(0);
        // A UID that the node made has had no sandbox without a record. A cluster's may have, under a state folder that
        // is lost.
        boolean isFirst =
                record.isEmpty() && isOfThisAgent && context.pod().clusterUid().isEmpty();
        save(new SandboxRecord(host.clock().bootId(), attempt, userRange, Optional.empty()));
        var request = Cri.RunPodSandboxRequest.newBuilder().setHandler(context.handler());
        return (isFirst ? CompletableFuture.<Void>completedFuture(null) : remove())
                .thenApply(removed -> request.setConfig(config.apply(attempt)).build())
                .thenCompose(run -> client.call(Calls.RUN_SANDBOX, run))
                .thenCompose(run ->
                        status(run.getPodSandboxId()).thenApply(status -> made(run.getPodSandboxId(), status, context)))
                .thenApply(made -> take(
                        attempt,
                        made.orElseThrow(() -> new IllegalStateException(
                                "its process has exited, or is not in the pod's cgroup " + context.cgroup()))))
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
    private Optional<SandboxRecord.Made> made(String id, Cri.PodSandboxStatusResponse status, PodContext context) {
        Optional<ProcessId> process = Io.get(() -> host.processIn(context.cgroup(), status.getInfoMap()));
        if (status.getStatus().getNotReady()
                || (process.isEmpty() && Io.get(() -> CriHost.pidIn(status.getInfoMap())) > 0)) {
            return Optional.empty();
        }
        Cri.PodSandboxNetworkStatus network = status.getStatus().getNetwork();
        List<String> addresses = Stream.concat(
                        Stream.of(network.getAddress()),
                        network.getOtherAddressesList().stream().map(Cri.PodIP::getIp))
                .filter(address -> !address.isEmpty() && !context.pod().spec().hostNetwork())
                // As with a kubelet, the pod's primary address is of the same family as the node's.
                .sorted(Comparator.comparing(address -> IpAddresses.isV6(address)
                        != IpAddresses.isV6(context.node().address())))
                .toList();
        return Optional.of(new SandboxRecord.Made(id, process, addresses));
    }

    private void save(SandboxRecord next) {
        Io.run(() -> {
            Files.createDirectories(host.stateDir().sandboxes().resolve(uid));
            records.write(recordFile, next);
        });
        record = Optional.of(next);
    }

    /** This agent's sandboxes that have these labels too. */
    private static CompletableFuture<List<Cri.PodSandbox>> list(
            CriHost host, CriClient client, Map<String, String> labels) {
        var filter = Cri.PodSandboxFilter.newBuilder()
                .putLabels(Labels.OWNER, Labels.owner(host.stateDir()))
                .putAllLabels(labels);
        var request = Cri.ListPodSandboxRequest.newBuilder().setFilter(filter).build();
        return client.call(Calls.LIST_SANDBOXES, request).thenApply(Cri.ListPodSandboxResponse::getItemsList);
    }

    private CompletableFuture<List<Cri.PodSandbox>> list() {
        return list(host, client, Map.of(Labels.POD_UID, uid));
    }

    /** Those of pods whose folders are gone, which nothing else would find, and their logs. */
    static CompletableFuture<Void> removeOrphans(
            CriHost host, CriClient client, Path podLogsDir, Predicate<String> isKnownPod) {
        return list(host, client, Map.of())
                .thenApply(own -> own.stream()
                        .filter(it -> !isKnownPod.test(it.getMetadata().getUid()))
                        .toList())
                .thenCompose(orphans -> Io.inSequence(
                        orphans,
                        it -> remove(client, it.getId())
                                .thenRun(() -> removeLogs(host, podLogsDir, it.getMetadata()))));
    }

    private static void removeLogs(CriHost host, Path podLogsDir, Cri.PodSandboxMetadata pod) {
        NamespacedName key = new NamespacedName(pod.getNamespace(), pod.getName());
        Io.run(() -> host.logsOf(pod.getUid()).removeUnrecorded(podLogsDir, key));
    }

    /** With its containers and its addresses. */
    private static CompletableFuture<?> remove(CriClient client, String id) {
        var stop = Cri.StopPodSandboxRequest.newBuilder().setPodSandboxId(id).build();
        var remove =
                Cri.RemovePodSandboxRequest.newBuilder().setPodSandboxId(id).build();
        return client.call(Calls.STOP_SANDBOX, stop).thenCompose(stopped -> client.call(Calls.REMOVE_SANDBOX, remove));
    }

    CompletableFuture<Void> remove() {
        sandbox = Optional.empty();
        return list().thenCompose(all -> Io.inSequence(all, it -> remove(client, it.getId())));
    }

    void deleteRecord() throws IOException {
        Files.deleteIfExists(recordFile);
        unrecorded = false;
    }
}
