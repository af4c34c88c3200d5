package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;

/** A cgroup for one command, which lasts for as long as a process is in it. Its limits are the caller's to write. */
public interface CommandCgroup extends AutoCloseable {
    /** What its name starts with. */
    String PREFIX = "cglet_limit_";

    /**
     * Makes one on this machine. Blocks. An ordinary user's process may be moved into that user's systemd manager.
     *
     * @throws IOException if no cgroup can be made here, with a message of several lines on how to change that
     */
    static CommandCgroup claim(Watcher watcher) throws IOException {
        return RealCommandCgroup.claim(watcher);
    }

    /** Touches no real cgroup. */
    static CommandCgroup simulated(SimulatedKernel kernel, Watcher watcher) throws IOException {
        return new SimulatedCommandCgroup(kernel.cgroups(), new Processes(watcher));
    }

    Cgroups cgroups();

    CgroupPath path();

    /** Moves the command in. From now on, the death of this process kills everything in the cgroup. */
    void enter(int pid) throws IOException;

    /** To be called once the command has been reaped. Returns how many processes it has left running, which go on. */
    int commandEnded() throws IOException;

    /** Removes the cgroup and all that it took, at once or else when the last process has left it. */
    @Override
    void close() throws IOException;
}
