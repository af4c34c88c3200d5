package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * What the runtime for images works with.
 *
 * @param varLog the machine's {@code /var/log}
 * @param workers for the short blocking steps between calls to the container runtime
 */
public record CriHost(
        StateDir stateDir,
        Path varLog,
        boolean isRoot,
        Processes processes,
        Watcher watcher,
        Cgroups cgroups,
        CgroupReader reader,
        ContainerMounts mounts,
        Clock clock,
        Executor workers,
        EventLog events) {

    PodLogs logsOf(String podUid) {
        return new PodLogs(stateDir, varLog.resolve("containers"), podUid);
    }

    Path podLogsDir(ImageConfig settings) {
        return settings.podLogsDir().orElse(varLog.resolve("pods"));
    }

    void warn(String message) {
        events.stateWarning(message);
    }

    void warn(ContainerId id, String reason, String message) {
        events.warning(new Subject("Pod", id.pod(), id.podUid(), id.container(), false), reason, message);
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

    /** The settings that a runtime can be given by their files' names, for a container in this pod's cgroup. */
    Set<Setting> unifiedSettings(CgroupPath pod) throws IOException {
        return cgroups.version() == CgroupVersion.V2 ? cgroups.enforceable(pod) : Set.of();
    }

    /** From the details of a status; 0 if they name no process. */
    static int pidIn(Map<String, String> details) throws IOException {
        return Json.MAPPER
                .readTree(details.getOrDefault("info", "{}"))
                .path("pid")
                .asInt();
    }

    /** The process that a runtime names in the details of a status, if it is still in that cgroup and so is no other. */
    Optional<ProcessId> processIn(CgroupPath cgroup, Map<String, String> details) throws IOException {
        int pid = pidIn(details);
        Optional<ProcessId> process = pid > 0 ? processes.identify(pid) : Optional.empty();
        return process.isPresent()
                        && cgroups.cgroupOf(pid)
                                .filter(path -> path.startsWith(cgroup))
                                .isPresent()
                ? process
                : Optional.empty();
    }
}
