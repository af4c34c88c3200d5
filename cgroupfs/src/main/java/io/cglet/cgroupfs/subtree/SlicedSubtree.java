package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The subtree for a container runtime that has systemd make its cgroups: pods are slices, beside the scope for shims. */
final class SlicedSubtree implements Subtree {
    private static final Duration RETRY_DELAY = Duration.ofSeconds(2);

    private final AbstractSubtree scope;
    private final Systemd systemd;
    private final CgroupPath root;
    private final UnitQueue queue;
    private final Cgroups cgroups;

    SlicedSubtree(AbstractSubtree scope, Systemd systemd, Executor oneThread, Watcher watcher) throws IOException {
        this.scope = scope;
        this.systemd = systemd;
        CgroupPath slice = scope.delegatedRoot.top().parent();
        root = Slices.child(slice, "pods");
        queue = new UnitQueue(new Units(), oneThread, retry -> watcher.after(RETRY_DELAY, retry));
        cgroups = new UnitCgroups(scope.delegatedRoot.unconfined().confinedTo(slice), root, queue);
        // The scope now has a sibling, and is to weigh as little against it as the shims do elsewhere.
        String weight = cgroups.version() == CgroupVersion.V2 ? "CPUWeight=10" : "CPUShares=256";
        systemd.setProperties(scope.delegatedRoot.top().name(), List.of(weight));
        cgroups.create(root);
    }

    private final class Units implements UnitQueue.Manager {
        @Override
        public void set(CgroupPath unit, List<String> assignments, boolean isNew) throws IOException {
            try {
                systemd.setProperties(unit.name(), assignments);
            } catch (IOException e) {
                // A scope ends with its container, which may be at any moment.
                if (Slices.isSlice(unit) || systemd.isActive(unit.name())) {
                    throw e;
                }
            }
            if (isNew && Slices.isSlice(unit)) {
                systemd.start(unit.name());
            }
        }

        @Override
        public void stop(CgroupPath unit) throws IOException {
            stopAndForget(unit);
        }
    }

    private void stopAndForget(CgroupPath slice) throws IOException {
        systemd.stop(slice.name());
        systemd.forgetPropertiesWithin(slice.name());
        new DelegatedRoot(scope.delegatedRoot.unconfined(), slice).remove();
    }

    @Override
    public Cgroups cgroups() {
        return cgroups;
    }

    @Override
    public CgroupPath root() {
        return root;
    }

    @Override
    public CgroupPath shims() {
        return scope.shims();
    }

    @Override
    public CompletableFuture<Void> settled() {
        return queue.settled();
    }

    @Override
    public AncestorLimits ancestorLimits() throws IOException {
        return scope.ancestorLimits();
    }

    @Override
    public void protect(CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow) throws IOException {
        scope.protect(shares, curve, memoryMin, memoryLow);
    }

    @Override
    public void obtainHugePages() {
        scope.delegatedRoot.unconfined().enableAbove(root, Controller.HUGETLB);
    }

    @Override
    public void reserve(Reservation reservation) throws IOException {
        scope.reserve(reservation);
    }

    @Override
    public String description() {
        return root + ", as systemd's slices";
    }

    @Override
    public void release() throws IOException {
        queue.settled().join();
        new DelegatedRoot(scope.delegatedRoot.unconfined(), root).killAll();
        stopAndForget(root);
        scope.release();
    }
}
