package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Set;

/** A child of the cgroup that the agent was started in, for where no systemd manager could delegate one. */
final class NestedSubtree extends AbstractSubtree {
    private final Origin origin;
    private final Path record;
    private final Cgroups withinOrigin;

    private NestedSubtree(DelegatedRoot delegatedRoot, Origin origin, Path record) {
        super(delegatedRoot);
        this.origin = origin;
        this.record = record;
        this.withinOrigin = delegatedRoot.unconfined().confinedTo(origin.cgroup());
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
            new Nesting(origin, subtree.withinOrigin)
                    .add(delegatedRoot.top(), Set.of(Controller.CPU, Controller.MEMORY));
            delegatedRoot.layOut();
        } catch (IOException e) {
            if (fresh) {
                subtree.releaseAfter(e);
            }
            throw e;
        }
        return subtree;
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
        new Nesting(origin, withinOrigin).undoIfUnused();
        Files.deleteIfExists(record);
    }
}
