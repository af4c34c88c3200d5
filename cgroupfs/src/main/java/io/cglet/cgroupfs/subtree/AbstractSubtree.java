package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import java.io.IOException;

/** What all subtrees answer alike. */
abstract class AbstractSubtree implements Subtree {
    final Territory territory;

    AbstractSubtree(Territory territory) {
        this.territory = territory;
    }

    @Override
    public final Cgroups cgroups() {
        return territory.cgroups();
    }

    @Override
    public final CgroupPath root() {
        return territory.root();
    }

    @Override
    public final CgroupPath shims() {
        return territory.shims();
    }

    @Override
    public void obtainHugePages() {
        territory.unconfined().enableAbove(root(), Controller.HUGETLB);
    }

    @Override
    public void reserve(Reservation reservation) throws IOException {
        reservation.requireRoom(territory.unconfined());
        hold(reservation);
    }

    void hold(Reservation reservation) throws IOException {
        reservation.writeTo(territory.unconfined());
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
