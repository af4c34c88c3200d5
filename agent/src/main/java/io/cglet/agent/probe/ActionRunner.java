package io.cglet.agent.probe;

import io.cglet.agent.api.Action;
import io.cglet.agent.api.Container;
import io.cglet.agent.runtime.Run;
import java.util.concurrent.CompletableFuture;

/** Runs the action of a probe or a hook without holding a thread while it waits. */
public interface ActionRunner {
    /** Never fails: trouble is a failed outcome. Cancelling the result abandons the action. */
    CompletableFuture<Outcome> run(Action action, Container container, Run run);
}
