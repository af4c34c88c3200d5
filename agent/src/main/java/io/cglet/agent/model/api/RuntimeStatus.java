package io.cglet.agent.model.api;

import io.cglet.cgroupfs.time.Moment;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What the node's status says of a container runtime.
 *
 * @param version such as {@code containerd://1.6.20}
 * @param notYet why a cluster should send no ordinary pod, though nothing is wrong
 */
public record RuntimeStatus(
        Optional<String> version,
        Optional<String> trouble,
        Optional<String> notYet,
        Moment since,
        Optional<Path> imageFolder) {}
