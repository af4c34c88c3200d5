package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeStatus;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The node's runtimes, and which of them a pod gets.
 *
 * @param cri empty under a simulated kernel, where the host runtime refuses the pods that are not its own
 */
public record Runtimes(ContainerRuntime host, Optional<Cri> cri, boolean allHostPods) {
    /** The parts of a runtime for images. */
    public record Cri(ContainerRuntime containers, ImageService images, StreamingServer streams) {}

    public boolean isHostPod(Pod pod) {
        return allHostPods || pod.spec().asksForHostRuntime();
    }

    public ContainerRuntime of(Pod pod) {
        return cri.filter(any -> !isHostPod(pod)).map(Cri::containers).orElse(host);
    }

    public List<ContainerRuntime> all() {
        return Stream.concat(Stream.of(host), cri.map(Cri::containers).stream()).toList();
    }

    public boolean areSameFor(Pod one, Pod other) {
        return of(one) == of(other);
    }

    public Optional<ImageService> images() {
        return cri.map(Cri::images);
    }

    public Optional<RuntimeStatus> status() {
        return cri.flatMap(it -> it.containers().status());
    }
}
