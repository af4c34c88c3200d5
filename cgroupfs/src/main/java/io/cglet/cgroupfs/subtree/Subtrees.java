package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.Executor;

/** The ways to obtain a {@link Subtree}. */
public final class Subtrees {
    private Subtrees() {}

    /**
     * Finds the subtree of this state folder, leaving its processes untouched, or makes it. Blocks. The caller must be
     * the only agent for that folder. An ordinary user's process may be moved into that user's systemd manager; claim
     * before starting any child.
     *
     * @param watcher monitors the subtree until it is closed
     * @throws IOException if limits cannot be enforced here, with a message of several lines on how to change that
     */
    public static Subtree claim(Path stateDir, Watcher watcher) throws IOException {
        SubtreeName name = SubtreeName.of(stateDir);
        DelegationCheck check =
                new DelegationCheck(watcher, mounts -> Origin.recorded(NestedSubtree.recordIn(stateDir), mounts, name));
        DelegationMode delegationMode =
                check.delegationMode().orElseThrow(() -> new IOException(refusal(check.findings())));
        return delegationMode instanceof DelegationMode.Nest nest
                ? NestedSubtree.claim(nest.origin(), name, stateDir, watcher)
                : ScopeSubtree.claim((DelegationMode.Scope) delegationMode, name, watcher);
    }

    /**
     * As {@link #claim}, with every cgroup of a pod a unit of systemd's.
     *
     * @param oneThread on which systemd is called
     */
    public static Subtree claimAsSlices(Path stateDir, Watcher watcher, Executor oneThread) throws IOException {
        if (!Systemd.isBooted() || !Identity.current().isRoot()) {
            throw new IOException(
                    "cgroupDriver: systemd needs root, and systemd as the init system; otherwise set cgroupDriver: cgroupfs");
        }
        return new SlicedSubtree((AbstractSubtree) claim(stateDir, watcher), Systemd.system(), oneThread, watcher);
    }

    /** Like {@link #claim}, it leaves alone what this kernel already holds. Touches no real cgroup. */
    public static Subtree simulated(SimulatedKernel kernel) throws KernelException {
        DelegatedRoot delegatedRoot = new DelegatedRoot(kernel.cgroups(), CgroupPath.ROOT.child("cglet"));
        delegatedRoot.layOut();
        return new SimulatedSubtree(delegatedRoot);
    }

    /** What {@link #claim} would find: it refuses exactly when a finding is a failure. Writes nothing. */
    public static List<Finding> diagnose() throws IOException {
        try (Watcher watcher = new Watcher()) {
            return new DelegationCheck(watcher, mounts -> Optional.empty()).findings();
        }
    }

    static String refusal(List<Finding> findings) {
        return refusal(findings, "pods");
    }

    static String refusal(List<Finding> findings, String workload) {
        StringJoiner lines = new StringJoiner("\n").add("cannot enforce limits here:");
        for (Finding finding : findings) {
            if (finding.level() == Finding.Level.FAILURE) {
                lines.add("  " + finding.text());
                finding.remedy().ifPresent(remedy -> lines.add("    fix: " + remedy));
            }
        }
        return lines.add("To try " + workload + " without enforcing any limit, add --simulate.")
                .toString();
    }
}
