package io.cglet.agent.managers.cgroup;

import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** Finds a pod's main processes that someone moved out of their cgroups, of which the kernel gives no notice. */
record StrayProcesses(Dependencies deps, PodEntry entry) {

    /** A failure is left to the pod's sync to report. */
    boolean mayExist() {
        try {
            for (Map.Entry<String, Run> running : entry.runs().entrySet()) {
                Run run = running.getValue();
                CgroupPath home = entry.cgroupOf(running.getKey());
                if (isAway(run.uncheckedPid(), home) && isAway(run.pid(), home)) {
                    return true;
                }
            }
            return false;
        } catch (IOException | UncheckedIOException e) {
            return true;
        }
    }

    private boolean isAway(OptionalInt pid, CgroupPath home) throws IOException {
        return pid.isPresent()
                && deps.cgroups().cgroupOf(pid.getAsInt()).stream().noneMatch(it -> it.startsWith(home));
    }

    /** Puts back a main process that someone moved out of its cgroup. */
    void moveBack() throws IOException {
        for (Map.Entry<String, Run> running : entry.runs().entrySet()) {
            CgroupPath home = entry.cgroupOf(running.getKey());
            OptionalInt pid = running.getValue().pid();
            // On v1 a process that is exiting shows as being in the root.
            if (isAway(pid, home) && !running.getValue().isBeingKilled()) {
                Optional<CgroupPath> found = deps.cgroups().cgroupOf(pid.getAsInt());
                deps.cgroups().attach(home, pid.getAsInt());
                found.map(path -> "Its main process had been moved to " + path + "; put back in " + home)
                        .ifPresent(message -> entry.warning(running.getKey(), DriftReports.REASON, message));
            }
        }
    }
}
