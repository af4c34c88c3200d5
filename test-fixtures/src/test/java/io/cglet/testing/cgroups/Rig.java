package io.cglet.testing.cgroups;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;

/** A kernel under test, and the things that the world outside cglet does to it. */
interface Rig extends AutoCloseable {
    /** Unconfined, on a kernel that lacks the named files. */
    Cgroups cgroupsWithout(String... files);

    Bytes pageSize();

    List<BlockDevice> twoDisks() throws IOException;

    String read(CgroupPath path, String file) throws KernelException;

    void write(CgroupPath path, String file, String text) throws KernelException;

    /** Starts an idle process with a child, and returns the first one's id. */
    int startFamily(CgroupPath path) throws IOException;

    /** Starts a process that holds this much, and returns its id once it does. */
    int useMemory(CgroupPath path, int anonymousMib, int cacheMib) throws IOException;

    /** Has a process exceed the memory limit in force. */
    void runOutOfMemory(CgroupPath path) throws IOException;

    /** Has a process fork past the pids limit in force. */
    void runOutOfPids(CgroupPath path) throws IOException;

    boolean isAlive(int pid);

    /** Fails unless the condition comes true: at once on a simulated kernel, in good time on a real one. */
    void await(String what, Callable<Boolean> condition);

    @Override
    void close() throws IOException;
}
