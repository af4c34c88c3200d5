package io.cglet.agent.inspect;

import static io.cglet.agent.inspect.TestHost.MI;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.Occupancy;
import io.cglet.testing.MachineFolder;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The memory by which pods are judged for eviction. */
class OccupancyTest {
    @TempDir
    Path root;

    private Occupancy read() throws IOException {
        return CgroupReader.below(root).occupancy(CgroupPath.of("/db")).orElseThrow();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rw                           | sock 0           | 10
            rw,memory_hugetlb_accounting | sock 0           | 74
            rw,memory_hugetlb_accounting | hugetlb 67108864 | 74
            """)
    void hugePagesAreNoPartOfItWhetherOrNotTheKernelChargesThem(String options, String stat, long chargedMi)
            throws IOException {
        MachineFolder machine = new MachineFolder(root, CgroupVersion.V2);
        machine.write("/proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 " + options + "\n");
        machine.cgroup("/db")
                .set("memory.current", chargedMi * MI)
                .set("memory.stat", "anon " + 10 * MI + "\n" + stat)
                .set("hugetlb.2MB.current", 64 * MI);

        assertThat(read()).isEqualTo(new Occupancy(new Bytes(10 * MI), new Bytes(10 * MI), Bytes.ZERO));
    }

    @ParameterizedTest
    @EnumSource
    void filesInATmpfsAreToldFromWhatAKillFrees(CgroupVersion version) throws IOException {
        new MachineFolder(root, version).cgroup("/db").memory(10 * MI, 30 * MI, 0, 5 * MI);

        assertThat(read().held()).isEqualTo(new Bytes(40 * MI));
        assertThat(read().unmappedShmem()).isEqualTo(new Bytes(30 * MI));
    }
}
