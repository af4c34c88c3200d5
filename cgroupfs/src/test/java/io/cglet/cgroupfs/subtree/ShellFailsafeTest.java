package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ShellFailsafeTest {
    private static final CgroupSettings HELD = CgroupSettings.DEFAULTS
            .withCpuQuotaMicros(Limit.of(1000))
            .withIoLimits(Map.of(
                    new BlockDevice(8, 0),
                    new IoLimit(Limit.of(4096), Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED)));

    private static Failsafe.Undo undo(String path) {
        return new Failsafe.Undo(CgroupPath.of(path), HELD, CgroupSettings.DEFAULTS);
    }

    @Test
    void onlyTheThrottledFilesAreWritten() {
        assertThat(ShellFailsafe.writes(undo("/a"), Path.of("/c/a")))
                .containsExactly(
                        "/c/a/cpu.max max 100000\n", "/c/a/io.max 8:0 rbps=max wbps=max riops=max wiops=max\n");
    }

    @Test
    void systemdIsToldOnlyOfAUnit() {
        assertThat(ShellFailsafe.properties(undo("/a.slice/a-b.slice"))).containsExactly("a-b.slice CPUQuota=\n");
        assertThat(ShellFailsafe.properties(undo("/a.slice/a.scope/pod"))).isEmpty();
    }
}
