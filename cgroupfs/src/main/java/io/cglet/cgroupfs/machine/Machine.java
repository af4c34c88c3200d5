package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.nio.file.Path;

/**
 * What the machine has, whatever limits this process runs under.
 *
 * @param pidLimit the most tasks that the kernel allows: the lower of pid_max and threads-max, as the kubelet has it
 * @param osName the distribution, such as "Debian GNU/Linux 12 (bookworm)"
 * @param architecture as Kubernetes names it, such as amd64 or arm64
 */
public record Machine(
        int onlineCpus,
        Bytes memory,
        Bytes swap,
        Bytes pageSize,
        long pidLimit,
        String hostName,
        String kernelRelease,
        String osName,
        String architecture) {

    /** Reads a few small files and loads no native code. */
    public static Machine detect() throws IOException {
        return new MachineFiles(Path.of("/")).read();
    }
}
