package io.cglet.agent.runtime;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The namespaces that a pod's containers share.
 *
 * @param addresses empty for a pod on the machine's network
 * @param lost completes when the process that holds them has ended
 */
public record Sandbox(String id, List<String> addresses, CompletableFuture<Void> lost) {
    /** For plain processes. It is never lost. */
    public static Sandbox ofMachine() {
        return new Sandbox("", List.of(Run.LOOPBACK), new CompletableFuture<>());
    }
}
