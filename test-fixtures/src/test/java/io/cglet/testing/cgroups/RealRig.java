package io.cglet.testing.cgroups;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.control.KernelCgroups;
import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.kernel.LinuxKernel;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;

/** The guest's own kernel. */
final class RealRig implements Rig {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final CgroupMounts mounts = CgroupMounts.detect();
    private final Watcher watcher = new Watcher();
    private final Kernel kernel = new LinuxKernel(watcher);
    private final Cgroups cgroups = RealCgroups.open(mounts, watcher);
    private final Path scratch = Files.createTempFile(Path.of("/var/tmp"), "cglet-contract", "");

    RealRig() throws IOException {
        // systemd enables the others at the root.
        cgroups.enableAbove(CgroupPath.ROOT.child("any"), Controller.HUGETLB);
    }

    @Override
    public Cgroups cgroupsWithout(String... files) {
        if (files.length == 0) {
            return cgroups;
        }
        Object older = Proxy.newProxyInstance(
                Kernel.class.getClassLoader(), new Class<?>[] {Kernel.class}, (proxy, method, args) -> {
                    if (args != null
                            && args[0] instanceof Path file
                            && Arrays.stream(files).anyMatch(file::endsWith)) {
                        args[0] = file.resolveSibling("absent");
                    }
                    try {
                        return method.invoke(kernel, args);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
        return KernelCgroups.over((Kernel) older, mounts);
    }

    @Override
    public Bytes pageSize() {
        return kernel.pageSize();
    }

    @Override
    public List<BlockDevice> twoDisks() throws IOException {
        return List.of(
                BlockDevice.parse(
                        Files.readString(Path.of("/sys/block/vda/dev")).strip()),
                BlockDevice.parse(
                        Files.readString(Path.of("/sys/block/vdb/dev")).strip()));
    }

    @Override
    public String read(CgroupPath path, String file) throws KernelException {
        return kernel.read(locate(path, file)).strip();
    }

    @Override
    public void write(CgroupPath path, String file, String text) throws KernelException {
        kernel.write(locate(path, file), text);
    }

    private Path locate(CgroupPath path, String file) {
        Controller controller = Arrays.stream(Controller.values())
                .filter(candidate -> file.startsWith(candidate.kernelName(mounts.version()) + "."))
                .findAny()
                .orElse(Controller.MEMORY);
        return mounts.hierarchyOf(controller)
                .orElseThrow()
                .directory(path)
                .orElseThrow()
                .resolve(file);
    }

    Cgroups anchoredAt(int pid) throws IOException {
        return RealCgroups.open(mounts.anchoredAt(Files.readString(Path.of("/proc/" + pid + "/cgroup"))), watcher);
    }

    /** The script starts only once its shell is in the cgroup. $1 is a scratch file on a disk. */
    Process run(CgroupPath path, String script) throws IOException {
        Process process = new ProcessBuilder("sh", "-c", "read go; " + script, "sh", scratch.toString())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        cgroups.attach(path, (int) process.pid());
        process.getOutputStream().close();
        return process;
    }

    private int runUntilItPrints(CgroupPath path, String script) throws IOException {
        Process process = run(path, script);
        assertThat(process.getInputStream().read())
                .as("the output of: %s", script)
                .isNotNegative();
        return (int) process.pid();
    }

    @Override
    public int startFamily(CgroupPath path) throws IOException {
        return runUntilItPrints(path, "sleep 600 & echo; wait");
    }

    /** dd has filled its buffer by the time it writes, and keeps it while the pipe is full. */
    @Override
    public int useMemory(CgroupPath path, int anonymousMib, int cacheMib) throws IOException {
        return runUntilItPrints(
                path,
                "dd if=/dev/zero of=$1 bs=1M count=" + cacheMib + " conv=fsync; exec dd if=/dev/zero count=1 bs="
                        + anonymousMib + "M");
    }

    @Override
    public void runOutOfMemory(CgroupPath path) throws IOException {
        run(path, "exec dd if=/dev/zero of=/dev/null bs=256M count=1");
    }

    @Override
    public void runOutOfPids(CgroupPath path) throws IOException {
        run(path, "while :; do sleep 600 & done");
    }

    @Override
    public boolean isAlive(int pid) {
        return ProcessHandle.of(pid).isPresent();
    }

    @Override
    public void await(String what, Callable<Boolean> condition) {
        assertDoesNotThrow(() -> Await.value(what, TIMEOUT, Duration.ofMillis(20), condition, Boolean.TRUE::equals));
    }

    @Override
    public void close() throws IOException {
        watcher.close();
        Files.delete(scratch);
    }
}
