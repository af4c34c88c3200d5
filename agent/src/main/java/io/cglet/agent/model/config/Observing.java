package io.cglet.agent.model.config;

import io.cglet.agent.model.api.PodAnnotations;
import java.net.URI;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * The settings for what cglet did not start.
 *
 * @param kubelet where to ask for the pods' specs and status; without it they are known only by their files
 * @param hostRoot where an agent in a container finds the machine's files
 */
public record Observing(boolean enforceIo, boolean enforceAnnotations, Optional<Kubelet> kubelet, Path hostRoot) {
    public static final Observing DEFAULTS = new Observing(false, false, Optional.empty(), Path.of("/"));

    /** Those of a kubelet's pods that are acted on. Only an observer heeds {@code enforceIo}. */
    public Set<String> enforcedAnnotations(boolean observes) {
        if (enforceAnnotations) {
            return Set.of(PodAnnotations.IO, PodAnnotations.PIDS, PodAnnotations.CPU_BURST);
        }
        return enforceIo && observes ? Set.of(PodAnnotations.IO) : Set.of();
    }

    /**
     * A kubelet's API.
     *
     * @param url without a path
     * @param tokenFile holds a bearer token
     * @param caFile holds the certificates to trust, in PEM, in place of the system's
     */
    public record Kubelet(URI url, Optional<Path> tokenFile, Optional<Path> caFile) {}
}
