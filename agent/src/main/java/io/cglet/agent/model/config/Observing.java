package io.cglet.agent.model.config;

import java.net.URI;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The settings of {@code daemon --observe}.
 *
 * @param kubelet where to ask for the pods' specs and status; without it they are known only by their files
 */
public record Observing(boolean enforceIo, Optional<Kubelet> kubelet) {
    public static final Observing DEFAULTS = new Observing(false, Optional.empty());

    /**
     * A kubelet's API.
     *
     * @param url without a path
     * @param tokenFile holds a bearer token
     * @param caFile holds the certificates to trust, in PEM, in place of the system's
     */
    public record Kubelet(URI url, Optional<Path> tokenFile, Optional<Path> caFile) {}
}
