package io.cglet.agent.runtime.host;

import io.cglet.agent.base.RuntimeDir;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Path;
import java.util.concurrent.Executor;

/**
 * What the host runtime works with.
 *
 * @param shims the leaf in which shims and loggers live
 * @param workers for the short blocking steps of a start or an end
 * @param folder holds each pod's records and logs
 * @param runtimeDir holds copies of the records
 * @param simulated whether the cgroups are, in which case the agent mounts only what a pod asks for
 */
public record Host(
        HostTools tools,
        Identity agent,
        Processes processes,
        Watcher watcher,
        Cgroups cgroups,
        CgroupPath shims,
        Clock clock,
        Executor workers,
        Path folder,
        RuntimeDir runtimeDir,
        ContainerMounts mounts,
        boolean simulated) {

    boolean mayMount() {
        return agent.isRoot() && !simulated;
    }

    /** False if the agent may not lower it that far, which is no reason to keep a pod from running. */
    boolean trySetOomScoreAdj(ProcessId process, int value) throws KernelException {
        try {
            processes.setOomScoreAdj(process.pid(), value);
            return true;
        } catch (KernelException e) {
            if (e.errno() != Errno.EACCES && e.errno() != Errno.EPERM) {
                throw e;
            }
            return false;
        }
    }
}
