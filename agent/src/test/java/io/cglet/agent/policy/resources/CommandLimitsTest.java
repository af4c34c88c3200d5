package io.cglet.agent.policy.resources;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Refusal;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandLimitsTest {
    private static final Bytes PAGE = new Bytes(4096);
    private static final BlockDevice DISK = new BlockDevice(254, 16);

    private static CommandLimits parse(String cpu, String memory, String pids, String io) throws Refusal {
        return CommandLimits.parse(
                Optional.ofNullable(cpu),
                Optional.ofNullable(memory),
                Optional.ofNullable(pids),
                Optional.ofNullable(io));
    }

    /** Those that differ from a new cgroup's. */
    private static List<String> files(CommandLimits limits, CgroupVersion version, Map<BlockDevice, IoLimit> enclosing)
            throws Refusal {
        return version.render(limits.settings(version, PAGE, path -> DISK, enclosing), PAGE).stream()
                .filter(value -> !value.isDefault())
                .map(value -> value.file() + "=" + value.text())
                .toList();
    }

    @Test
    void theValuesAreTheKubelets() throws Refusal {
        CommandLimits limits = parse("0.5", "1Gi", "20", null);
        assertThat(files(limits, CgroupVersion.V2, Map.of()))
                .containsExactlyInAnyOrder(
                        "cpu.weight=20",
                        "cpu.max=50000 100000",
                        "memory.max=1073741824",
                        "memory.swap.max=0",
                        "memory.oom.group=1",
                        "pids.max=20");
        assertThat(files(limits, CgroupVersion.V1, Map.of()))
                .containsExactlyInAnyOrder(
                        "cpu.shares=512",
                        "cpu.cfs_quota_us=50000",
                        "memory.limit_in_bytes=1073741824",
                        "memory.memsw.limit_in_bytes=1073741824",
                        "pids.max=20");
    }

    @Test
    void aLimitThatIsNotGivenNeedsNoController() throws Refusal {
        assertThat(files(parse(null, null, "20", null), CgroupVersion.V2, Map.of()))
                .containsExactly("pids.max=20");
    }

    @Test
    void onV1TheEnclosingIoLimitsAreRepeated() throws Refusal {
        CommandLimits limits = parse(null, null, null, "/dev/vdb wbps=2000 rbps=10");
        Map<BlockDevice, IoLimit> enclosing =
                Map.of(DISK, new IoLimit(Limit.of(500), Limit.of(1000), Limit.UNLIMITED, Limit.UNLIMITED));
        assertThat(files(limits, CgroupVersion.V1, enclosing))
                .containsExactlyInAnyOrder(
                        "blkio.throttle.read_bps_device=254:16 10", "blkio.throttle.write_bps_device=254:16 1000");
        assertThat(files(limits, CgroupVersion.V2, enclosing))
                .singleElement()
                .asString()
                .contains("wbps=2000");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                 |      |    |          | no limit is given
            0    |      |    |          | --cpu: "0" is not a number of cores above zero
            -1   |      |    |          | --cpu: "-1" is not
            500M |      |    |          | --cpu: "500M" is not
                 | 1GB  |    |          | --memory: "1GB" is not an amount of memory
                 | 0    |    |          | --memory: "0" is not
                 | 512  |    |          | did you mean 512Mi?
                 | 8Ki  |    |          | allow at least 1Mi
                 |      | 0  |          | --pids: "0" is not a whole number
                 |      |    | /dev/vdb | --io: sets nothing
            """)
    void badInputIsRefusedByName(String cpu, String memory, String pids, String io, String message) {
        assertThatThrownBy(() -> parse(cpu, memory, pids, io))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }
}
