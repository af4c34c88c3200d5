package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.cri.image.ImageName;
import io.cglet.wire.Cri;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * Gets a container's sandbox and its images. The first try at a sandbox has the images pulled meanwhile. Later ones do
 * not, or a sandbox that keeps failing would begin a pull at each.
 *
 * @param wanted done when nobody waits for the result any more, which ends a pull
 */
record CriPreparation(
        CriHost host,
        CriPod pod,
        PodContext context,
        Container container,
        ContainerRuntime.Progress progress,
        CompletableFuture<?> wanted) {
    CompletableFuture<Sandbox> run(
            ImageConfig settings, LongSupplier freeUserRange, RuntimeFacts facts, ImagePuller puller) {
        CompletableFuture<Cri.PodSandboxConfig> described = new CompletableFuture<>();
        CompletableFuture<Map<String, Cri.Image>> images = described.thenComposeAsync(
                config -> pod.ensureImages(
                        context,
                        container,
                        (image, policy) -> puller.ensure(
                                new ImagePuller.Request(image, policy, context, config, progress, wanted))),
                host.workers());
        return pod.ensureSandbox(context, settings, freeUserRange, wanted, config -> {
                    if (!usesSandboxImage(facts)) {
                        described.complete(config);
                    }
                })
                .thenCompose(placed -> {
                    progress.sandboxReady(placed.sandbox());
                    described.complete(placed.config());
                    return images.thenApply(found -> {
                        pod.noteReady(container.name(), new CriPod.Ready(context, placed, facts, found));
                        return placed.sandbox();
                    });
                });
    }

    /** The runtime has to pull that itself, or it would count as cglet's to remove. */
    private boolean usesSandboxImage(RuntimeFacts facts) {
        Optional<String> own = container.image().flatMap(ImageName::parse).map(ImageName::repository);
        return own.equals(facts.sandboxImage().flatMap(ImageName::parse).map(ImageName::repository));
    }
}
