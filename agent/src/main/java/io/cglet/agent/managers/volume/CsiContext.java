package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.ClusterStorage;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * What the steps of CSI volumes work with.
 *
 * @param cluster completes when the agent has joined one
 * @param executor for all that touches the disk. No thread waits for a driver or for the API server
 */
record CsiContext(
        CsiRecords records,
        CsiFolders folders,
        CsiDrivers drivers,
        CompletableFuture<ClusterStorage> cluster,
        EventLog events,
        Executor executor,
        String bootId) {

    /** A step that may use the disk, and then begins the next. */
    interface Step<T, U> {
        CompletableFuture<U> take(T input) throws IOException;
    }

    static CompletableFuture<Void> done() {
        return CompletableFuture.completedFuture(null);
    }

    <T, U> CompletableFuture<U> then(CompletableFuture<T> before, Step<T, U> step) {
        return before.thenComposeAsync(input -> Io.get(() -> step.take(input)), executor);
    }

    /** Takes a step only after a failure. */
    <T> CompletableFuture<T> orElse(CompletableFuture<T> before, Step<Throwable, T> step) {
        return before.exceptionallyComposeAsync(failure -> Io.get(() -> step.take(failure)), executor);
    }

    CompletableFuture<Map<String, String>> secret(Optional<NamespacedName> name) {
        return name.map(it -> cluster.thenCompose(api -> api.secret(it)))
                .orElse(CompletableFuture.completedFuture(Map.of()));
    }

    CsiRecord recordOf(CsiUse use) {
        return records.find(use.id()).orElseThrow();
    }
}
