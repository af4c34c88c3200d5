package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.cri.image.ImageName;
import io.cglet.wire.Cri;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
        ImageRuntime.Progress progress,
        CompletableFuture<?> wanted) {

    /** All that a start needs. The images are by their references in the manifest. */
    record Ready(PodContext context, CriPod.Placed placed, RuntimeFacts facts, Map<String, Cri.Image> images) {}

    CompletableFuture<Ready> prepare(Optional<Ready> unused) {
        JsonNode json = PodFields.jsonOf(context.pod(), container.name());
        Map<String, String> policies = new LinkedHashMap<>();
        policies.put(container.image().orElse(""), json.path("imagePullPolicy").asText());
        List<String> mounted = json.path("volumeMounts").findValuesAsText("name");
        for (Volume volume : context.pod().spec().volumes()) {
            if (volume.isImage() && mounted.contains(volume.name())) {
                String reference = volume.source().path("reference").asText();
                boolean latest = ImageName.parse(reference)
                        .filter(name -> name.version().equals(":latest"))
                        .isPresent();
                policies.putIfAbsent(
                        reference, volume.source().path("pullPolicy").asText(latest ? "Always" : "IfNotPresent"));
            }
        }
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
