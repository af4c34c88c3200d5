package io.cglet.testing.cgroups;

import io.cglet.cgroupfs.CgroupVersion;

class SimulatedV2ContractTest extends CgroupsContract {
    @Override
    Rig newRig() {
        return new SimulatedRig(CgroupVersion.V2);
    }

    @Override
    int randomTransitions() {
        return 500;
    }
}
