package io.cglet.cgroupfs.kernel;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** All that the cgroup code asks of a kernel, real or simulated. Every refusal keeps its errno. */
public interface Kernel {
    String read(Path file) throws KernelException;

    /** One write to a file that exists. */
    void write(Path file, String text) throws KernelException;

    boolean exists(Path fileOrDirectory);

    /** The names of the directories in a directory, in any order. */
    List<String> directories(Path directory) throws KernelException;

    void mkdir(Path directory) throws KernelException;

    void rmdir(Path directory) throws KernelException;

    /** Sends SIGKILL. A process that is already gone is fine. */
    void kill(int pid) throws KernelException;

    Bytes pageSize();

    /** Names each file in the directory that is written or that the kernel flags; empty when events were lost. */
    Watch onModified(Path directory, Consumer<Optional<String>> listener) throws KernelException;

    /** The kernel flags a file only while its inode is in memory. This keeps it there. */
    Watch pin(Path file) throws KernelException;

    /** Calls back when a v1 memory cgroup or its ancestor runs out, which is before any kill is counted. */
    Watch onOutOfMemory(Path directory, Runnable listener) throws KernelException;

    /** Calls back when reclaim for a v1 memory cgroup's own limit starts to find little. */
    Watch onMemoryPressure(Path directory, Runnable listener) throws KernelException;

    /** Calls back once, on the thread that delivers the other events. */
    Watch after(Duration delay, Runnable callback);
}
