package io.cglet.agent.pods;

import java.util.concurrent.CompletableFuture;

/** Runs the action of a probe or a hook without holding a thread while it waits. */
public interface ActionRunner {
    /**
     * Never fails: trouble is an outcome. Cancelling the result abandons the action. A probe over the network keeps its own
     * timeout, whose outcome depends on how far it got; that of a command is the caller's to keep.
     */
    CompletableFuture<Outcome> run(ActionRequest request);
}
