package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;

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
}
