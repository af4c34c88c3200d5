package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SimulatedSubtreeTest {
    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void isConfinedFoundAgainAndRemovedWhole(CgroupVersion version) throws IOException {
        SimulatedKernel kernel = new SimulatedKernel(version, ProcessTable.ofThisMachine());
        Subtree first = Subtrees.simulated(kernel);
        CgroupPath pod = first.root().child("pod");
        CgroupSettings limits = CgroupSettings.DEFAULTS.withPidsMax(Limit.of(7));
        assertThat(first.cgroups()
                        .converge(List.of(new CgroupTarget(pod, limits)))
                        .failures())
                .isEmpty();
        assertThatThrownBy(() -> first.cgroups().create(CgroupPath.of("/other")))
                .hasMessageContaining("EPERM");

        Subtree second = Subtrees.simulated(kernel);
        assertThat(kernel.read(pod, "pids.max")).isEqualTo("7");
        second.release();
        assertThat(kernel.cgroups().children(CgroupPath.ROOT)).isEmpty();
    }
}
