package io.cglet.agent.managers.service;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ProxyPlan;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Puts a {@link ProxyPlan} in force. It is given one plan at a time, and only {@link #release} blocks. */
public interface Proxy {
    /**
     * What came of a plan that is in force.
     *
     * @param problems see {@link Frontends}
     * @param warnings what the Services have to do without
     * @param repaired whether something else had changed the rules
     */
    record Result(
            Optional<String> nameserver,
            Map<NamespacedName, StatusReason> problems,
            List<String> warnings,
            boolean repaired) {
        public static final Result PLAIN = new Result(Optional.empty(), Map.of(), List.of(), false);
    }

    /** The Services of an earlier agent. Empty if that has left nothing to remove. */
    Optional<List<AllocatedService>> recover() throws IOException;

    /**
     * Stores the plan's allocations, and makes the kernel follow it. A plan without Services removes everything.
     *
     * @param disturbed is called, on any thread, when something else may have undone the plan
     */
    CompletableFuture<Result> apply(ProxyPlan plan, Runnable disturbed);

    /** Removes everything but the stored allocations, and takes no plan after that. */
    void release() throws IOException;
}
