package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * A delegated scope in a slice of its own. It is not the agent's unit, so stopping the agent stops no pod, and systemd
 * never has to start a process in a cgroup whose children have controllers, which v2 refuses.
 */
final class ScopeSubtree extends AbstractSubtree {
    private static final Duration REPAIR_DELAY = Duration.ofSeconds(1);
    private static final Duration RETRY_DELAY = Duration.ofSeconds(30);
    private static final List<String> SCOPE_PROPERTIES = List.of(
            "Description=cglet pods",
            "Delegate=yes",
            // Delegation leaves out v1's blkio, where systemd would then remove our cgroups whenever they are empty.
            "IOAccounting=yes",
            // The default would cap all pods together at 15% of the machine's tasks.
            "TasksMax=infinity",
            // Units stop in reverse order, so at shutdown the agent gets to stop its pods before systemd does.
            // The second name is the agent's in a kubelet's place.
            "Before=cglet.service kubelet.service");

    private final Systemd systemd;
    private final SubtreeName name;
    private final CgroupMounts mounts;
    private final Watcher watcher;
    private final Keepers keepers;
    private List<String> scopeProtection = List.of();
    private List<String> sliceProtection = List.of();
    private boolean released;

    private ScopeSubtree(
            DelegatedRoot delegatedRoot, Systemd systemd, SubtreeName name, CgroupMounts mounts, Watcher watcher) {
        super(delegatedRoot);
        this.systemd = systemd;
        this.name = name;
        this.mounts = mounts;
        this.watcher = watcher;
        this.keepers = new Keepers(
                new Processes(watcher), delegatedRoot, systemd.environment(), () -> repairAfter(REPAIR_DELAY));
    }

    static Subtree claim(DelegationMode.Scope delegationMode, SubtreeName name, Watcher watcher) throws IOException {
        Cgroups cgroups = RealCgroups.open(delegationMode.mounts(), watcher);
        if (delegationMode.agentIsOutside()) {
            enterManager(delegationMode, cgroups);
        }
        DelegatedRoot delegatedRoot = new DelegatedRoot(
                cgroups, delegationMode.managerCgroup().child(name.slice()).child(name.scope()));
        ScopeSubtree subtree =
                new ScopeSubtree(delegatedRoot, delegationMode.manager(), name, delegationMode.mounts(), watcher);
        boolean fresh = !cgroups.exists(delegatedRoot.top());
        try {
            subtree.establish();
        } catch (IOException e) {
            if (fresh) {
                subtree.releaseAfter(e);
            }
            throw e;
        }
        return subtree;
    }

    /**
     * Moving a process takes write access to the common ancestor of where it is and where it goes. Between a login
     * session and the user's manager that is root's, so the agent's children have to be born inside the manager.
     */
    static void enterManager(DelegationMode.Scope delegationMode, Cgroups cgroups) throws IOException {
        int pid = (int) ProcessHandle.current().pid();
        String scope = "cglet-agent-" + pid + ".scope";
        delegationMode.manager().moveIntoNewScope(scope, "cglet agent", pid);
        DelegatedRoot.await(
                "systemd to move cglet into " + scope + " (see journalctl --user)",
                () -> cgroups.cgroupOf(pid)
                        .filter(own -> own.startsWith(delegationMode.managerCgroup()))
                        .isPresent());
    }

    private synchronized void establish() throws IOException {
        if (released) {
            return;
        }
        if (!systemd.isActive(name.scope())) {
            // Cgroups that outlasted the scope belong to no unit, and v2 would not let systemd start one over them.
            systemd.stop(name.scope());
            delegatedRoot.killAll();
            delegatedRoot.remove();
            keepers.startFirst(
                    systemd.inNewScope(name.scope(), name.slice(), concat(SCOPE_PROPERTIES, scopeProtection)));
        }
        delegatedRoot.layOut();
        keepers.startMissing();
    }

    /** On a thread of its own, since systemd may be slow and the watcher's must not block. */
    private void repairAfter(Duration delay) {
        watcher.after(delay, () -> {
            Thread thread = new Thread(this::repair, "cglet-scope-repair");
            thread.setDaemon(true);
            try {
                thread.start();
            } catch (OutOfMemoryError noPid) {
                repairAfter(RETRY_DELAY);
            }
        });
    }

    private void repair() {
        try {
            establish();
        } catch (IOException e) {
            System.getLogger("cglet")
                    .log(System.Logger.Level.WARNING, "cannot restore {0}: {1}", name.scope(), e.getMessage());
            repairAfter(RETRY_DELAY);
        }
    }

    @Override
    public AncestorLimits ancestorLimits() throws IOException {
        return new Ancestors(mounts, delegatedRoot.top()).ancestorLimits();
    }

    @Override
    public synchronized void protect(CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow)
            throws IOException {
        boolean v2 = mounts.version() == CgroupVersion.V2;
        // Protection is capped by every ancestor's. Weight counts only among siblings, and the scope has none.
        List<String> forScope =
                v2 ? List.of("MemoryMin=" + memoryMin.value(), "MemoryLow=" + memoryLow.value()) : List.of();
        List<String> forSlice =
                concat(forScope, List.of(v2 ? "CPUWeight=" + curve.weight(shares) : "CPUShares=" + shares.value()));
        if (!released && !forSlice.equals(sliceProtection)) {
            systemd.setProperties(name.slice(), forSlice);
            sliceProtection = forSlice;
        }
        if (!released && !forScope.equals(scopeProtection)) {
            systemd.setProperties(name.scope(), forScope);
            scopeProtection = forScope;
        }
    }

    @Override
    void hold(Reservation reservation) throws IOException {
        if (reservation.isUnit()) {
            systemd.setProperties(reservation.cgroup().name(), reservation.asProperties(mounts.version()));
        } else {
            super.hold(reservation);
        }
    }

    @Override
    public String description() {
        return root() + ", delegated by systemd";
    }

    @Override
    public synchronized void release() throws IOException {
        released = true;
        delegatedRoot.killAll();
        systemd.stop(name.slice());
        systemd.forgetProperties(name.slice());
        // On v1 systemd leaves the hierarchies that it does not manage.
        new DelegatedRoot(delegatedRoot.unconfined(), delegatedRoot.top().parent()).remove();
    }

    private static List<String> concat(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
