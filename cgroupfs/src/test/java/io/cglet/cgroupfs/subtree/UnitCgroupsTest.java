package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class UnitCgroupsTest {
    private static final CgroupPath POD = CgroupPath.of("/pod.slice");
    private static final CgroupPath APP = POD.child("pod-app.slice");

    private final SimulatedKernel kernel = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine());
    private final Cgroups units = new UnitCgroups(
            kernel.cgroups(), POD, new UnitQueue(mock(UnitQueue.Manager.class), task -> {}, retry -> {}));

    private Convergence convergeWithWritesFailing(int times) {
        AtomicInteger left = new AtomicInteger(times);
        kernel.failWrites(
                (path, file) -> path.equals(APP) && file.equals("pids.max") && left.getAndDecrement() > 0,
                Errno.ENOENT);
        CgroupSettings limited = CgroupSettings.DEFAULTS.withPidsMax(Limit.of(50));
        return units.converge(List.of(new CgroupTarget(POD, limited), new CgroupTarget(APP, limited)));
    }

    @Test
    void aFileThatSystemdTookAwayForAMomentIsNoFailure() throws Exception {
        Convergence result = convergeWithWritesFailing(1);

        assertThat(result.failures()).isEmpty();
        assertThat(result.created()).containsExactly(POD, APP);
        assertThat(kernel.read(APP, "pids.max").strip()).isEqualTo("50");
    }

    @Test
    void aFileThatStaysAwayIsOne() {
        assertThat(convergeWithWritesFailing(Integer.MAX_VALUE).failures())
                .extracting(Convergence.Failure::path)
                .containsExactly(APP);
    }
}
