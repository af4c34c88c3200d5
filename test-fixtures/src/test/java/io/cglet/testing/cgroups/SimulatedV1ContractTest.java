package io.cglet.testing.cgroups;

import io.cglet.cgroupfs.CgroupVersion;

class SimulatedV1ContractTest extends CgroupsContract {
    @Override
    Rig newRig() {
        return new SimulatedRig(CgroupVersion.V1);
    }

    @Override
    int randomTransitions() {
        return 500;
    }
}
