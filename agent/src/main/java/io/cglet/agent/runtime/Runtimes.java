package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Pod;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The node's runtimes, and which of them a pod gets.
 *
 * @param images empty under a simulated kernel, where the host runtime refuses the pods that are not its own
 */
public record Runtimes(ContainerRuntime host, Optional<ImageRuntime> images, boolean allHostPods) {
    public ContainerRuntime of(Pod pod) {
        return imagesFor(pod).map(ContainerRuntime.class::cast).orElse(host);
    }

    public Optional<ImageRuntime> imagesFor(Pod pod) {
        return allHostPods || pod.spec().asksForHostRuntime() ? Optional.empty() : images;
    }

    public List<ContainerRuntime> all() {
        return Stream.concat(Stream.of(host), images.stream()).toList();
    }

    public boolean areSameFor(Pod one, Pod other) {
        return imagesFor(one).isPresent() == imagesFor(other).isPresent();
    }
}
