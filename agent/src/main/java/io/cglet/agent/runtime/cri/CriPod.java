package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** One pod's sandbox and the images that are ready for it. What changes them is done in the order in which it was asked. */
final class CriPod {
    /** A sandbox that is ready, and what it was made from. */
    record Placed(Sandbox sandbox, Cri.PodSandboxConfig config, Map<Path, Path> nameFiles, OptionalLong userRange) {}

    /** All that a start needs. The images are by their references in the manifest. */
    record Ready(PodContext context, Placed placed, RuntimeFacts facts, Map<String, Cri.Image> images) {
        Cri.Image imageOf(Container container) {
            return Objects.requireNonNull(images.get(container.image().orElse("")));
        }
    }

    interface Puller {
        CompletableFuture<Cri.Image> ensure(String reference, String policy);
    }

    private final CriHost host;
    private final String uid;
    private final SerialQueue queue;
    private final CriSandbox sandbox;
    private final Map<String, Ready> ready = new ConcurrentHashMap<>();

    /** The containers that were never created in the sandbox, if this agent made that. */
    private final Set<String> neverCreated = ConcurrentHashMap.newKeySet();

    /** Whether there may be a sandbox. */
    private volatile boolean used;

    CriPod(CriHost host, CriClient client, String uid) {
        this.host = host;
        this.uid = uid;
        this.queue = new SerialQueue(host.workers());
        this.sandbox = new CriSandbox(host, client, uid);
    }

    static CriPod recovered(CriHost host, CriClient client, String uid) throws IOException {
        CriPod pod = new CriPod(host, client, uid);
        Path folder = host.stateDir().sandboxes().resolve(uid);
        pod.used = Stream.of("sandbox.json", "sandbox.json.damaged", "hosts")
                .map(folder::resolve)
                .anyMatch(Files::exists);
        pod.sandbox.recover();
        return pod;
    }

    OptionalLong userRange() {
        return sandbox.userRange();
    }

    void takeUserRange(long first) {
        sandbox.takeUserRange(first);
    }

    Optional<Sandbox> sandbox() {
        return sandbox.current();
    }

    boolean holdsAnything() {
        return queue.isBusy() || used;
    }

    /** Waits for a runtime that is down. */
    CompletableFuture<Optional<Sandbox>> restoreSandbox(PodContext context) {
        return queue.submit(() -> sandbox.findUnrecorded(context)
                        .thenRun(() -> used = used || sandbox().isPresent()))
                .thenApply(done -> sandbox())
                .exceptionallyCompose(failure -> CriClient.isUnanswered(failure)
                        ? host.after(Duration.ofSeconds(1)).thenCompose(due -> restoreSandbox(context))
                        : CompletableFuture.failedFuture(failure));
    }

    /** {@code firstTry} hears of the pod's first sandbox just before the runtime is asked for it. */
    CompletableFuture<Placed> ensureSandbox(
            PodContext context,
            ImageConfig settings,
            LongSupplier freeUserRange,
            CompletableFuture<?> wanted,
            Consumer<Cri.PodSandboxConfig> firstTry) {
        return queue.submit(() -> sandbox.findUnrecorded(context)
                .thenCompose(found -> sandbox.check())
                .thenCompose(checked -> place(context, settings, freeUserRange, wanted, firstTry)));
    }

    private CompletableFuture<Placed> place(
            PodContext context,
            ImageConfig settings,
            LongSupplier freeUserRange,
            CompletableFuture<?> wanted,
            Consumer<Cri.PodSandboxConfig> firstTry) {
        if (wanted.isDone()) {
            throw new CancellationException();
        }
        used = true;

        OptionalLong users = !context.pod().spec().namespaces().hostUsers()
                ? OptionalLong.of(freeUserRange.getAsLong())
                : OptionalLong.empty();
        PodLogs logs = host.logsOf(uid);
        IntFunction<Cri.PodSandboxConfig> config = attempt ->
                Io.get(() -> new SandboxConfigs(context, host.stateDir(), settings, logs.folder(), users).of(attempt));
        return sandbox()
                .filter(it -> !it.lost().isDone())
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> {
                    ready.clear();
                    context.pod().spec().allContainers().forEach(it -> neverCreated.add(it.name()));
                    return sandbox.replace(context, attempt -> {
                        Io.run(() -> logs.placeIn(
                                host.podLogsDir(settings), context.pod().key()));
                        Cri.PodSandboxConfig described = config.apply(attempt);
                        if (attempt == 0) {
                            firstTry.accept(described);
                        }
                        return described;
                    });
                })
                .thenApply(made -> new Placed(
                        made,
                        config.apply(sandbox.attempt()),
                        Io.get(() -> new PodNames(context).write(host.stateDir(), made.addresses())),
                        users));
    }

    /** A container that was readied and has not started since keeps its images, so a start that is put off pulls nothing. */
    CompletableFuture<Map<String, Cri.Image>> ensureImages(PodContext context, Container container, Puller puller) {
        Pod pod = context.pod();
        Map<String, String> policies = new LinkedHashMap<>();
        policies.put(container.image().orElse(""), container.imagePullPolicy());
        pod.spec().volumes().stream()
                .filter(container::mounts)
                .flatMap(volume -> volume.image().stream())
                .forEach(image -> policies.putIfAbsent(image.reference(), image.pullPolicy()));
        Map<String, Cri.Image> images = new ConcurrentHashMap<>();
        Ready before = ready.get(container.name());
        if (before != null && before.context().pod().hasSpecOf(pod)) {
            images.putAll(before.images());
        }
        policies.keySet().removeAll(images.keySet());
        return Io.inSequence(
                        policies.entrySet(),
                        it -> puller.ensure(it.getKey(), it.getValue())
                                .thenAccept(image -> images.put(it.getKey(), image)))
                .thenApply(done -> images);
    }

    void noteReady(String container, Ready what) {
        ready.put(container, what);
    }

    CompletableFuture<Void> refreshNames(PodContext context) {
        return queue.submit(() -> {
            sandbox()
                    .ifPresent(
                            current -> Io.run(() -> new PodNames(context).write(host.stateDir(), current.addresses())));
            return CompletableFuture.<Void>completedFuture(null);
        });
    }

    Ready readyToStart(String container) {
        return Optional.ofNullable(ready.get(container))
                .orElseThrow(() -> NotReady.creating(
                        "SandboxChanged", "The pod sandbox was replaced before the container could start"));
    }

    /** For a container that is about to be created. Says whether the sandbox may hold an earlier one of its name. */
    boolean noteCreation(String container) {
        ready.remove(container);
        return !neverCreated.remove(container);
    }

    /** The next sandbox gets a new /etc/hosts, and what a container added to the old one is not kept. */
    CompletableFuture<Void> stop() {
        return queue.submit(() -> {
            ready.clear();
            return (used ? sandbox.remove() : CompletableFuture.<Void>completedFuture(null))
                    .thenRun(() -> Io.run(() -> {
                        Folders.remove(CriFiles.hosts(host.stateDir(), uid));
                        Folders.remove(CriFiles.resolvConf(host.stateDir(), uid));
                        sandbox.deleteRecord();
                        used = false;
                    }));
        });
    }
}
