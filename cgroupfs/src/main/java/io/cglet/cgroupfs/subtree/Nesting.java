package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Makes room for cgroups with limits below an origin. On v2 that means moving the origin's processes to a leaf, for as
 * long as any such cgroup is there. Several cglets may do this at once, so each step holds a lock on the origin.
 *
 * @param cgroups confined to the origin
 */
record Nesting(Origin origin, Cgroups cgroups) {
    private static final int MAX_ROUNDS = 20;

    static Nesting in(Origin origin, Watcher watcher) {
        return new Nesting(origin, RealCgroups.open(origin.mounts(), watcher).confinedTo(origin.cgroup()));
    }

    /** Makes the child if it is missing. It gets the controllers that it needs, and others if they can be had. */
    void add(CgroupPath child, Set<Controller> needed) throws IOException {
        try (Descriptor folder = Descriptor.openForReading(origin.folder())) {
            folder.lock();
            boolean fresh = !cgroups.exists(child);
            cgroups.create(child);
            if (origin.mounts().version() == CgroupVersion.V2 && (fresh || !hasEnabled(needed))) {
                enable(child, needed);
            }
        }
    }

    private boolean hasEnabled(Set<Controller> needed) throws KernelException {
        return cgroups.enabledForChildren(origin.cgroup()).containsAll(needed);
    }

    /** In rounds, because a process that is about to be moved may fork. */
    private void enable(CgroupPath child, Set<Controller> needed) throws IOException {
        List<Convergence.Failure> refusals = List.of();
        for (int round = 0; round < MAX_ROUNDS; round++) {
            if (origin.forbidsProcessesBesideChildren()) {
                cgroups.create(others());
                moveAll(origin.cgroup(), others());
            }
            refusals = cgroups.converge(List.of(new CgroupTarget(child, CgroupSettings.DEFAULTS)))
                    .failures();
            if (hasEnabled(needed)) {
                return;
            }
        }
        String names = needed.stream()
                .sorted()
                .map(it -> it.kernelName(CgroupVersion.V2))
                .collect(Collectors.joining(" and "));
        throw new IOException("cannot enable the " + names + " controllers in " + origin.folder() + ": "
                + refusals.stream()
                        .map(Convergence.Failure::message)
                        .findFirst()
                        .orElse("it holds processes that cglet cannot move, or real-time ones")
                + "; start cglet in a cgroup of its own");
    }

    /** Puts the origin back as it was, unless another cglet still has a cgroup there. */
    void undoIfUnused() throws IOException {
        if (!cgroups.exists(others())) {
            return;
        }
        try (Descriptor folder = Descriptor.openForReading(origin.folder())) {
            folder.lock();
            boolean last =
                    cgroups.children(origin.cgroup()).stream().noneMatch(child -> SubtreeName.isStem(child.name()));
            if (last && cgroups.exists(others())) {
                cgroups.disableForChildren(origin.cgroup(), EnumSet.allOf(Controller.class));
                DelegatedRoot.await("the processes in " + others() + " to move back", () -> {
                    moveAll(others(), origin.cgroup());
                    return cgroups.removeIfVacated(others());
                });
            }
        }
    }

    private CgroupPath others() {
        return origin.cgroup().child(Origin.OTHERS);
    }

    private void moveAll(CgroupPath from, CgroupPath to) throws KernelException {
        for (int pid : cgroups.processes(from)) {
            try {
                cgroups.attach(to, pid);
            } catch (KernelException e) {
                e.rethrowUnless(Errno.ESRCH);
            }
        }
    }
}
