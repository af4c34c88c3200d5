package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.PodContext;
import io.cglet.wire.Cri;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Gets the images that one container needs, in a pod whose sandbox is ready. */
record ContainerPreparer(
        ImagePuller puller,
        PodContext context,
        Container container,
        CriPod.Placed placed,
        RuntimeFacts facts,
        ContainerRuntime.Progress progress,
        CompletableFuture<?> wanted) {

    /** All that a start needs. The images are by their references in the manifest. */
    record Ready(PodContext context, CriPod.Placed placed, RuntimeFacts facts, Map<String, Cri.Image> images) {
        Cri.Image imageOf(Container container) {
            return Objects.requireNonNull(images.get(container.image().orElse("")));
        }
    }

    CompletableFuture<Ready> prepare(Optional<Ready> unused) {
        Map<String, String> policies = new LinkedHashMap<>();
        policies.put(container.image().orElse(""), container.imagePullPolicy());
        context.pod().spec().volumes().stream()
                .filter(container::mounts)
                .flatMap(volume -> volume.image().stream())
                .forEach(image -> policies.putIfAbsent(image.reference(), image.pullPolicy()));
        Map<String, Cri.Image> images = new ConcurrentHashMap<>(
                unused.filter(before -> before.context().pod().hasSpecOf(context.pod()))
                        .map(Ready::images)
                        .orElse(Map.of()));
        policies.keySet().removeAll(images.keySet());
        return Io.inSequence(
                        policies.entrySet(),
                        needed -> puller.ensure(new ImagePuller.Request(
                                        needed.getKey(), needed.getValue(), context, placed.config(), progress, wanted))
                                .thenAccept(image -> images.put(needed.getKey(), image)))
                .thenApply(done -> new Ready(context, placed, facts, images));
    }
}
