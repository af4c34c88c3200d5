package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.process.Processes;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** A command's cgroup in a kernel that exists only in memory, and so loses sight of what the command leaves running. */
final class SimulatedCommandCgroup implements CommandCgroup {
    private static final CgroupPath PATH = CgroupPath.ROOT.child(PREFIX + "simulated");

    private final Cgroups cgroups;
    private final CommandKeeper keeper;

    SimulatedCommandCgroup(Cgroups cgroups, Processes processes) throws IOException {
        this.cgroups = cgroups;
        cgroups.create(PATH);
        this.keeper = CommandKeeper.start(processes, List.of(), Map.of(), List.of());
    }

    @Override
    public Cgroups cgroups() {
        return cgroups;
    }

    @Override
    public CgroupPath path() {
        return PATH;
    }

    @Override
    public void enter(int pid) throws IOException {
        keeper.commandIs(pid);
        cgroups.attach(PATH, pid);
    }

    @Override
    public int commandEnded() {
        keeper.commandEnded();
        return 0;
    }

    @Override
    public void close() {
        keeper.dismiss();
    }
}
