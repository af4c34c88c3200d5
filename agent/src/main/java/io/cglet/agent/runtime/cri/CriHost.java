package io.cglet.agent.runtime.cri;

import io.cglet.agent.api.Json;
import io.cglet.agent.events.EventLog;
import io.cglet.agent.state.StateDir;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * What the runtime for images works with.
 *
 * @param workers for the short blocking steps between calls to the container runtime
 */
public record CriHost(
        StateDir stateDir,
        boolean isRoot,
        Processes processes,
        Watcher watcher,
        Cgroups cgroups,
        Mounter mounter,
        Clock clock,
        Executor workers,
        EventLog events) {

    void warn(String message) {
        events.stateWarning(message);
    }

    /** Completes on a worker. */
    CompletableFuture<Void> after(Duration delay) {
        CompletableFuture<Void> due = new CompletableFuture<>();
        watcher.after(delay, () -> workers.execute(() -> due.complete(null)));
        return due;
    }

    /** Completes on a worker. */
    CompletableFuture<Void> exitOf(ProcessId process) {
        CompletableFuture<Void> exit = new CompletableFuture<>();
        processes.onExit(process, status -> workers.execute(() -> exit.complete(null)));
        return exit;
    }

    /** The process that a runtime names in the details of a status, if it is still in that cgroup and so is no other. */
    Optional<ProcessId> processIn(CgroupPath cgroup, Map<String, String> details) throws IOException {
        int pid = Json.MAPPER
                .readTree(details.getOrDefault("info", "{}"))
                .path("pid")
                .asInt();
        Optional<ProcessId> process = pid > 0 ? processes.identify(pid) : Optional.empty();
        return process.isPresent()
                        && cgroups.cgroupOf(pid)
                                .filter(path -> path.startsWith(cgroup))
                                .isPresent()
                ? process
                : Optional.empty();
    }
}
