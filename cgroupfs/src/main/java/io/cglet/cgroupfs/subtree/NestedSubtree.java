package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** A child of the cgroup that the agent was started in, for where no systemd manager could delegate one. */
final class NestedSubtree extends AbstractSubtree {
    private static final int MAX_ROUNDS = 20;

    private final Origin origin;
    private final Path record;
    private final Cgroups withinOrigin;
    private final CgroupPath others;

    private NestedSubtree(DelegatedRoot delegatedRoot, Origin origin, Path record) {
        super(delegatedRoot);
        this.origin = origin;
        this.record = record;
        this.withinOrigin = delegatedRoot.unconfined().confinedTo(origin.cgroup());
        this.others = origin.cgroup().child(Origin.OTHERS);
    }

    /** Where the origin is noted, so that an agent started in another cgroup finds the same subtree. */
    static Path recordIn(Path stateDir) {
        return stateDir.resolve("cgroup-origin");
    }

    static Subtree claim(Origin origin, SubtreeName name, Path stateDir, Watcher watcher) throws IOException {
        DelegatedRoot delegatedRoot = new DelegatedRoot(
                RealCgroups.open(origin.mounts(), watcher), origin.cgroup().child(name.stem()));
        NestedSubtree subtree = new NestedSubtree(delegatedRoot, origin, recordIn(stateDir));
        boolean fresh = !delegatedRoot.unconfined().exists(delegatedRoot.top());
        Path draft = Files.createDirectories(stateDir).resolve("cgroup-origin.new");
        Files.move(Files.writeString(draft, origin.procCgroup()), subtree.record, StandardCopyOption.ATOMIC_MOVE);
        try {
            delegatedRoot.layOut();
            if (origin.mounts().version() == CgroupVersion.V2 && (fresh || !subtree.hasControllers())) {
                subtree.obtainControllers();
            }
        } catch (IOException e) {
            if (fresh) {
                subtree.releaseAfter(e);
            }
            throw e;
        }
        return subtree;
    }

    private boolean hasControllers() throws KernelException {
        return withinOrigin.enabledForChildren(origin.cgroup()).containsAll(Set.of(Controller.CPU, Controller.MEMORY));
    }

    /** In rounds, because a process that is about to be moved may fork. */
    private void obtainControllers() throws IOException {
        List<String> refusals = List.of();
        for (int round = 0; round < MAX_ROUNDS; round++) {
            if (origin.forbidsProcessesBesideChildren()) {
                withinOrigin.create(others);
                moveAll(origin.cgroup(), others);
            }
            refusals =
                    withinOrigin
                            .converge(List.of(new CgroupTarget(delegatedRoot.top(), CgroupSettings.DEFAULTS)))
                            .failures()
                            .stream()
                            .map(Convergence.Failure::message)
                            .toList();
            if (hasControllers()) {
                return;
            }
        }
        throw new IOException("cannot enable the cpu and memory controllers in " + origin.folder() + ": "
                + refusals.stream().findFirst().orElse("it holds processes that cglet cannot move, or real-time ones")
                + "; start cglet in a cgroup of its own");
    }

    private void moveAll(CgroupPath from, CgroupPath to) throws KernelException {
        for (int pid : withinOrigin.processes(from)) {
            try {
                withinOrigin.attach(to, pid);
            } catch (KernelException e) {
                e.rethrowUnless(Errno.ESRCH);
            }
        }
    }

    @Override
    public AncestorLimits ancestorLimits() throws IOException {
        return new Ancestors(origin.mounts(), delegatedRoot.top()).ancestorLimits();
    }

    @Override
    public void protect(CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow) {
        // Whoever made the origin decides what it gets.
    }

    @Override
    public void obtainHugePages() {
        withinOrigin.enableAbove(root(), Controller.HUGETLB);
    }

    @Override
    public String description() {
        return root() + ", below the cgroup that cglet was started in";
    }

    @Override
    public void release() throws IOException {
        delegatedRoot.killAll();
        delegatedRoot.remove();
        boolean last =
                withinOrigin.children(origin.cgroup()).stream().noneMatch(child -> SubtreeName.isStem(child.name()));
        if (last && withinOrigin.exists(others)) {
            withinOrigin.disableForChildren(origin.cgroup(), EnumSet.allOf(Controller.class));
            DelegatedRoot.await("the processes in " + others + " to move back", this::moveOthersBack);
        }
        Files.deleteIfExists(record);
    }

    private boolean moveOthersBack() throws KernelException {
        moveAll(others, origin.cgroup());
        return withinOrigin.removeIfVacated(others);
    }
}
