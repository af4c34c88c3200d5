package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A child of the cgroup that its {@link CommandKeeper} is in. Under systemd that is a scope made for the purpose.
 * Without systemd, or inside another command's cgroup, whose limits must go on holding, it is this process's own.
 */
final class RealCommandCgroup implements CommandCgroup {
    private static final List<String> SCOPE_PROPERTIES = List.of(
            "Description=cglet limit",
            "Delegate=yes",
            // Delegation leaves out v1's blkio.
            "IOAccounting=yes",
            "TasksMax=infinity");
    private static final Pattern OWNER = Pattern.compile(PREFIX + "([1-9][0-9]{0,6})_([0-9]{1,18})");
    private static final Pattern IN_CGLET_POD = Pattern.compile("/cglet.*[/-]pod[0-9a-f]{8}[-_]");
    /** For the processes that the same Ctrl-C or closed pipe is ending. */
    private static final Duration STRAGGLER_GRACE = Duration.ofMillis(200);

    private static final Duration POLL_INTERVAL = Duration.ofMillis(5);

    private record Scope(Systemd manager, String unit) {}

    private final Processes processes;
    private final CommandKeeper keeper;
    private final Optional<Scope> scope;
    private final Nesting nesting;
    private final CgroupPath path;
    private boolean outlived;

    private RealCommandCgroup(
            Watcher watcher, CommandKeeper keeper, Optional<Scope> scope, Origin origin, String name) {
        this.processes = new Processes(watcher);
        this.keeper = keeper;
        this.scope = scope;
        this.nesting = Nesting.in(origin, watcher);
        this.path = origin.cgroup().child(name);
    }

    static CommandCgroup claim(Watcher watcher) throws IOException {
        DelegationCheck check = new DelegationCheck(watcher, RealCommandCgroup::enclosingCommand);
        DelegationMode mode = check.delegationModeWithAnyControllers()
                .orElseThrow(() -> new IOException(Subtrees.refusal(check.findings(), "the command")));
        Processes processes = new Processes(watcher);
        ProcessId self = processes.identify((int) ProcessHandle.current().pid()).orElseThrow();
        Cgroups machine = RealCgroups.open(mode.mounts(), watcher);
        if (machine.cgroupOf(self.pid())
                .filter(own -> IN_CGLET_POD.matcher(own.toString()).find())
                .isPresent()) {
            throw new IOException(
                    "this process belongs to a pod, whose cgroup the command may not leave; set the limits in the pod's manifest");
        }
        String name = PREFIX + self.pid() + "_" + self.startTicks();
        Optional<Scope> scope = Optional.empty();
        CommandKeeper keeper;
        if (mode instanceof DelegationMode.Scope delegated) {
            if (delegated.agentIsOutside()) {
                ScopeSubtree.enterManager(delegated, machine);
            }
            Systemd manager = delegated.manager();
            String unit = "cglet-limit-" + self.pid() + "-" + self.startTicks() + ".scope";
            String slice = Identity.current().isRoot() ? "system.slice" : "app.slice";
            scope = Optional.of(new Scope(manager, unit));
            keeper = CommandKeeper.start(
                    processes,
                    manager.inNewScope(unit, slice, SCOPE_PROPERTIES),
                    manager.environment(),
                    CommandReaper.words(name));
        } else {
            keeper = CommandKeeper.start(processes, List.of(), Map.of(), CommandReaper.words(name));
        }
        // Should a step from here on fail, the keeper cleans up when this process ends.
        // The mode's mounts may be anchored already, and on v1 they cannot be anchored twice.
        Origin origin =
                Origin.of(Files.readString(Path.of("/proc/" + keeper.pid() + "/cgroup")), CgroupMounts.detect());
        RealCommandCgroup cgroup = new RealCommandCgroup(watcher, keeper, scope, origin, name);
        cgroup.create();
        return cgroup;
    }

    private static Optional<Origin> enclosingCommand(CgroupMounts mounts) throws IOException {
        return Optional.of(Origin.ofThisProcess(mounts))
                .filter(origin -> origin.cgroup().names().stream().anyMatch(name -> name.startsWith(PREFIX)));
    }

    private void create() throws IOException {
        removeAbandoned();
        Set<Controller> available = EnumSet.noneOf(Controller.class);
        cgroups().enforceable(path.parent()).stream()
                .filter(Set.of(Setting.CPU_WEIGHT, Setting.MEMORY_MAX, Setting.PIDS_MAX)::contains)
                .forEach(setting -> available.add(setting.controller()));
        nesting.add(path, available);
    }

    /** Those of runs that were killed together with their keepers. */
    private void removeAbandoned() throws KernelException {
        for (CgroupPath sibling : cgroups().children(path.parent())) {
            Matcher owner = OWNER.matcher(sibling.name());
            if (owner.matches()
                    && !processes.isAlive(
                            new ProcessId(Integer.parseInt(owner.group(1)), Long.parseLong(owner.group(2))))) {
                try {
                    cgroups().remove(sibling);
                } catch (KernelException inUseOrAnothers) {
                    // It does not stand in this run's way.
                }
            }
        }
    }

    @Override
    public Cgroups cgroups() {
        return nesting.cgroups();
    }

    @Override
    public CgroupPath path() {
        return path;
    }

    @Override
    public void enter(int pid) throws IOException {
        keeper.commandIs(pid);
        cgroups().attach(path, pid);
    }

    @Override
    public int commandEnded() throws IOException {
        keeper.commandEnded();
        long start = System.nanoTime();
        int running = running();
        while (running > 0 && System.nanoTime() - start < STRAGGLER_GRACE.toNanos()) {
            LockSupport.parkNanos(POLL_INTERVAL.toNanos());
            running = running();
        }
        outlived = running > 0;
        return running;
    }

    private int running() throws KernelException {
        return (int) CommandReaper.processesIn(cgroups(), path, processes).stream()
                .filter(process -> !processes.isBeingKilled(process))
                .count();
    }

    @Override
    public void close() throws IOException {
        if (outlived) {
            // On v2 systemd removes all of a scope once it is empty. Elsewhere the keeper has to wait for that.
            if (scope.isPresent() && cgroups().version() == CgroupVersion.V2) {
                keeper.dismiss();
            }
            return;
        }
        DelegatedRoot root = new DelegatedRoot(cgroups(), path);
        root.killAll();
        root.remove();
        if (scope.isEmpty()) {
            nesting.undoIfUnused();
        }
        keeper.dismiss();
        if (scope.isPresent()) {
            scope.get().manager().stop(scope.get().unit());
        }
    }
}
