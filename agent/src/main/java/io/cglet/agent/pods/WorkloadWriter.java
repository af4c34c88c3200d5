package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Stores the states of workloads off the loop. Of those that wait for one workload, only the latest is written. */
final class WorkloadWriter {
    private final Dependencies deps;

    /** Without a state, a deletion. */
    private record Write(Optional<WorkloadState> state) {}

    private final Map<Workload.Id, Write> waiting = new ConcurrentHashMap<>();

    WorkloadWriter(Dependencies deps) {
        this.deps = deps;
    }

    /** The result completes once this state, or a later one, is on the disk. */
    CompletableFuture<Workload.Id> write(Workload.Id id, Optional<WorkloadState> state) {
        waiting.put(id, new Write(state));
        return flushSoon(id);
    }

    CompletableFuture<Workload.Id> flushSoon(Workload.Id id) {
        return Futures.submit(deps.slow(), () -> {
            flush(id);
            return id;
        });
    }

    boolean isStored(Workload.Id id) {
        return !waiting.containsKey(id);
    }

    /** Those that wait, also because the disk would not take them. */
    Set<Workload.Id> waiting() {
        return Set.copyOf(waiting.keySet());
    }

    /** Blocks. */
    synchronized void flush(Workload.Id id) throws IOException {
        Write write = waiting.get(id);
        if (write == null) {
            return;
        }
        if (write.state().isPresent()) {
            deps.workloads().save(write.state().get());
        } else {
            deps.workloads().delete(id);
        }
        waiting.remove(id, write);
    }
}
