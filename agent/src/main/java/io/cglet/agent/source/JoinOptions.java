package io.cglet.agent.source;

import java.nio.file.Path;
import java.util.Optional;

/**
 * How a node joins its cluster.
 *
 * @param bootstrap has the right to ask for the node's certificate, if the kubeconfig is missing
 * @param release cglet's own
 */
public record JoinOptions(Path kubeconfig, Optional<Path> bootstrap, String release) {}
