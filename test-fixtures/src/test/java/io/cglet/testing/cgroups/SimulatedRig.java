package io.cglet.testing.cgroups;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.testing.FakeProcessTable;
import java.util.List;
import java.util.concurrent.Callable;

final class SimulatedRig implements Rig {
    static final BlockDevice NOT_A_DISK = new BlockDevice(4000, 1);

    private final FakeProcessTable processes = new FakeProcessTable();
    private final SimulatedKernel kernel;

    SimulatedRig(CgroupVersion version) {
        kernel = new SimulatedKernel(version, processes).withPartition(NOT_A_DISK);
    }

    @Override
    public Cgroups cgroupsWithout(String... files) {
        return kernel.withoutFiles(files).cgroups();
    }

    @Override
    public Bytes pageSize() {
        return new Bytes(4096);
    }

    @Override
    public List<BlockDevice> twoDisks() {
        return List.of(new BlockDevice(8, 0), new BlockDevice(8, 16));
    }

    @Override
    public String read(CgroupPath path, String file) throws KernelException {
        return kernel.read(path, file);
    }

    @Override
    public void write(CgroupPath path, String file, String text) throws KernelException {
        kernel.write(path, file, text);
    }

    @Override
    public int startFamily(CgroupPath path) throws KernelException {
        int pid = processes.spawn();
        kernel.cgroups().attach(path, pid);
        processes.fork(pid);
        return pid;
    }

    @Override
    public int useMemory(CgroupPath path, int anonymousMib, int cacheMib) throws KernelException {
        kernel.setMemoryUse(path, new Bytes((long) anonymousMib << 20), new Bytes((long) cacheMib << 20));
        return startFamily(path);
    }

    @Override
    public void runOutOfMemory(CgroupPath path) {
        kernel.recordOomKill(path);
    }

    @Override
    public void runOutOfPids(CgroupPath path) {
        kernel.recordPidsLimitHit(path);
    }

    @Override
    public boolean isAlive(int pid) {
        return processes.isAlive(pid);
    }

    @Override
    public void await(String what, Callable<Boolean> condition) {
        assertThat(assertDoesNotThrow(condition::call)).as(what).isTrue();
    }

    @Override
    public void close() {}
}
