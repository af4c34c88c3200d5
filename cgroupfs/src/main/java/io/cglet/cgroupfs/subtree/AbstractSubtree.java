package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import java.io.IOException;

/** What all subtrees answer alike. */
abstract class AbstractSubtree implements Subtree {
    final DelegatedRoot delegatedRoot;

    AbstractSubtree(DelegatedRoot delegatedRoot) {
        this.delegatedRoot = delegatedRoot;
    }

    @Override
    public final Cgroups cgroups() {
        return delegatedRoot.cgroups();
    }

    @Override
    public final CgroupPath root() {
        return delegatedRoot.root();
    }

    @Override
    public final CgroupPath shims() {
        return delegatedRoot.shims();
    }

    @Override
    public void obtainHugePages() {
        delegatedRoot.unconfined().enableAbove(root(), Controller.HUGETLB);
    }

    @Override
    public void reserve(Reservation reservation) throws IOException {
        reservation.requireUsageFits(delegatedRoot.unconfined());
        hold(reservation);
    }

    void hold(Reservation reservation) throws IOException {
        reservation.writeTo(delegatedRoot.unconfined());
    }

    /** Undoes a first claim that failed halfway. Never for a subtree that was there before: it may hold pods. */
    final void releaseAfter(IOException failure) {
        try {
            release();
        } catch (IOException e) {
            failure.addSuppressed(e);
        }
    }
}
