package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import java.io.IOException;

/** The usual layout in a kernel that exists only in memory. */
final class SimulatedSubtree extends AbstractSubtree {
    SimulatedSubtree(DelegatedRoot delegatedRoot) {
        super(delegatedRoot);
    }

    @Override
    public AncestorLimits ancestorLimits() {
        return AncestorLimits.NONE;
    }

    @Override
    public void protect(CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow) {
        // Nothing in that kernel competes with it.
    }

    @Override
    public void reserve(Reservation reservation) {
        // That kernel has none of the machine's daemons.
    }

    @Override
    public String description() {
        return "a simulated kernel: no limit is enforced";
    }

    @Override
    public void release() throws IOException {
        delegatedRoot.killAll();
        delegatedRoot.unconfined().remove(delegatedRoot.top());
    }
}
