package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.managers.volume.KeptVolumes;
import io.cglet.agent.managers.volume.PodVolumes;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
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
            Cri.PodSandboxConfig config,
            Map<String, Path> volumes,
            Optional<Path> hostsFile,
            OptionalLong userRange) {}

    private final CriHost host;
    private final PodVolumes volumes;
    private final CriSandbox sandbox;
    private final Map<String, ContainerPreparer.Ready> ready = new ConcurrentHashMap<>();

    /** Whether there may be a sandbox or a mount. */
    private volatile boolean used;

    private volatile boolean keptVolumes;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(null);

    private CriPod(CriHost host, CriClient client, String uid) {
        this.host = host;
        this.volumes = new PodVolumes(host.stateDir(), uid, host.mounter(), host.events());
        this.sandbox = new CriSandbox(host, client, uid);
    }

    static CriPod fresh(CriHost host, CriClient client, String uid) {
        return new CriPod(host, client, uid);
    }

    static CriPod recovered(CriHost host, CriClient client, String uid) throws IOException {
        CriPod pod = new CriPod(host, client, uid);
        Path folder = host.stateDir().sandboxes().resolve(uid);
        pod.used = Stream.of("sandbox.json", "sandbox.json.damaged", "volumes")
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

    PodVolumes volumes() {
        return volumes;
    }

    synchronized boolean holdsAnything() {
        return used || !last.isDone();
    }

    boolean needsTearDown() {
        return holdsAnything() || keptVolumes;
    }

    /** The result completes after this has stopped counting as work under way. */
    private synchronized <T> CompletableFuture<T> inSequence(Supplier<CompletableFuture<T>> work) {
        CompletableFuture<T> result =
                last.handle((before, failure) -> work).thenComposeAsync(Supplier::get, host.workers());
        last = result;
        return result.copy();
    }

    /** Waits for a runtime that is down. */
    CompletableFuture<Optional<Sandbox>> restoreSandbox(PodContext context) {
        return inSequence(() -> sandbox.findUnrecorded(context)
                        .thenRun(() -> used = used || sandbox().isPresent()))
                .thenApply(done -> sandbox())
                .exceptionallyCompose(failure -> CriClient.isSilence(failure)
                        ? host.after(Duration.ofSeconds(1)).thenCompose(due -> restoreSandbox(context))
                        : CompletableFuture.failedFuture(failure));
    }

    CompletableFuture<Placed> ensureSandbox(
            PodContext context,
            String container,
            ImageConfig settings,
            LongSupplier freeUserRange,
            CompletableFuture<?> wanted) {
        return inSequence(() -> sandbox.findUnrecorded(context)
                .thenCompose(found -> sandbox.check())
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
        IntFunction<Cri.PodSandboxConfig> config =
                attempt -> Io.get(() -> new SandboxConfigs(context, host.stateDir(), settings, users).of(attempt));
        return sandbox()
                .filter(it -> !it.lost().isDone())
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> {
                    ready.clear();
                    return sandbox.replace(context, config);
                })
                .thenApply(made -> new Placed(
                        made,
                        config.apply(sandbox.attempt()),
                        paths,
                        Io.get(() -> new PodNames(context.pod(), settings.dns())
                                .writeHosts(volumes.hostsFile(), made.addresses())),
                        users));
    }

    private Map<String, Path> setUpVolumes(PodContext context, String container) {
        try {
            return volumes.setUp(context, container, sandbox().isPresent());
        } catch (IOException e) {
            throw NotReady.creating("FailedMount", Failures.describe(e));
        }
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
        return inSequence(() -> {
            if (sandbox().isPresent()) {
                Io.run(() -> volumes.refresh(context));
            }
            return CompletableFuture.completedFuture(null);
        });
    }

    CompletableFuture<Void> stop(KeptVolumes kept) {
        return inSequence(() -> {
            ready.clear();
            Io.run(volumes::releaseClaims);
            return (used ? sandbox.remove() : CompletableFuture.<Void>completedFuture(null))
                    .thenRun(() -> Io.run(() -> {
                        volumes.tearDown(kept);
                        sandbox.deleteRecord();
                        keptVolumes = kept != KeptVolumes.NONE;
                        used = false;
                    }));
        });
    }
}
