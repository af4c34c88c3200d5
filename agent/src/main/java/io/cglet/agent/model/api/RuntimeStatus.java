package io.cglet.agent.model.api;

import io.cglet.cgroupfs.time.Moment;
import java.nio.file.Path;
import java.util.List;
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
        Optional<Path> imageFolder,
        Features features) {
    /** What the runtime says that it can do. Before containerd 2.0 and CRI-O 1.30 that is nothing. */
    public record Features(boolean supplementalGroupsPolicy, List<Handler> handlers) {
        public static final Features NONE = new Features(false, List.of());
    }

    /** The default one has the empty name. */
    public record Handler(String name, boolean recursiveReadOnlyMounts, boolean userNamespaces) {}
}
