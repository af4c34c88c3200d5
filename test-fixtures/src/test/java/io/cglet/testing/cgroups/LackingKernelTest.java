package io.cglet.testing.cgroups;

import static io.cglet.cgroupfs.CgroupSettings.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.testing.FakeProcessTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Kernels that lack something, or refuse. */
class LackingKernelTest {
    private static final CgroupPath POD = CgroupPath.of("/pod");
    private static final CgroupSettings NO_SWAP =
            DEFAULTS.withMemoryMax(Limit.of(1 << 30)).withSwapMax(Limit.of(0));

    private static SimulatedKernel kernel(CgroupVersion version) {
        return new SimulatedKernel(version, new FakeProcessTable());
    }

    private static List<String> failures(SimulatedKernel kernel, CgroupSettings settings) {
        return kernel.cgroups().converge(List.of(new CgroupTarget(POD, settings))).failures().stream()
                .map(failure -> failure.setting().map(Setting::name).orElse("-") + " " + failure.message())
                .toList();
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void aMissingControllerMattersOnlyWhenItIsNeeded(CgroupVersion version) throws IOException {
        SimulatedKernel kernel = kernel(version).without(Controller.PIDS);
        assertThat(failures(kernel, NO_SWAP)).isEmpty();
        assertThat(failures(kernel, DEFAULTS.withPidsMax(Limit.of(5))))
                .singleElement()
                .asString()
                .startsWith("PIDS_MAX the pids controller is not");
        assertThat(kernel.cgroups().enforceable(POD))
                .contains(Setting.MEMORY_MAX)
                .doesNotContain(Setting.PIDS_MAX);
    }

    @Test
    void aMissingSwapFileMattersOnlyWithSwap() throws IOException {
        SimulatedKernel kernel = kernel(CgroupVersion.V2).withoutFiles("memory.swap.max");
        assertThat(failures(kernel, NO_SWAP)).isEmpty();
        assertThat(failures(kernel.withSwap(), NO_SWAP))
                .singleElement()
                .asString()
                .startsWith("SWAP_MAX this kernel has no memory.swap.max");
        assertThat(kernel.cgroups().enforceable(POD)).doesNotContain(Setting.SWAP_MAX);
    }

    @Test
    void v1WithoutSwapAccountingFallsBackOnSwappiness() throws IOException {
        SimulatedKernel kernel = kernel(CgroupVersion.V1)
                .withoutFiles("memory.memsw.limit_in_bytes")
                .withSwap();
        assertThat(failures(kernel, NO_SWAP)).isEmpty();
        assertThat(kernel.read(POD, "memory.swappiness")).isEqualTo("0");
        assertThat(failures(kernel, DEFAULTS)).isEmpty();
        assertThat(kernel.read(POD, "memory.swappiness")).isEqualTo("60");
        assertThat(failures(kernel, NO_SWAP.withSwapMax(Limit.of(1 << 20))))
                .singleElement()
                .asString()
                .contains("swapaccount=1");
    }

    @Test
    void v1SaysWhatOnlyV2CanDo() {
        CgroupSettings settings =
                DEFAULTS.withOomGroup(true).withMemoryMin(new Bytes(1 << 20)).withMemoryHigh(Limit.of(1 << 30));
        assertThat(failures(kernel(CgroupVersion.V1), settings))
                .hasSize(3)
                .allMatch(message -> message.endsWith("needs cgroup v2"));
    }

    @Test
    void aRefusedV1QuotaLeavesTheOldOneInForce() throws IOException {
        SimulatedKernel kernel = kernel(CgroupVersion.V1);
        CgroupSettings oneCore = DEFAULTS.withCpuQuotaMicros(Limit.of(100_000));
        kernel.cgroups().converge(List.of(new CgroupTarget(POD, oneCore), new CgroupTarget(POD.child("app"), oneCore)));
        assertThat(failures(kernel, oneCore.withCpuPeriodMicros(200_000)))
                .singleElement()
                .asString()
                .contains("EINVAL", "inside it");
        assertThat(kernel.read(POD, "cpu.cfs_quota_us")).isEqualTo("100000");
        assertThat(kernel.read(POD, "cpu.cfs_period_us")).isEqualTo("100000");
    }

    @ParameterizedTest
    @CsvSource({"V1, mkdir, EROFS, read-only", "V2, mkdir, EACCES, Delegate=yes", "V2, memory.max, EACCES, Delegate=yes"
    })
    void explainsARefusalAndRecovers(CgroupVersion version, String refused, Errno errno, String advice) {
        SimulatedKernel kernel = kernel(version);
        try (Watch fault = kernel.failWrites((path, file) -> file.equals(refused), errno)) {
            assertThat(failures(kernel, NO_SWAP)).singleElement().asString().contains(errno.name(), advice);
        }
        assertThat(failures(kernel, NO_SWAP)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void refusesToKillTheCgroupThatCgletRunsIn(CgroupVersion version) {
        assertThatThrownBy(() -> kernel(version).cgroups().kill(CgroupPath.ROOT))
                .hasMessageContaining("cglet itself");
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void aSettledNodeOf1100PodsGetsNoWrite(CgroupVersion version) {
        SimulatedKernel kernel = kernel(version);
        List<CgroupTarget> targets = new ArrayList<>();
        for (int i = 0; i < 1100; i++) {
            targets.add(new CgroupTarget(POD.child("p" + i), NO_SWAP));
            targets.add(new CgroupTarget(POD.child("p" + i).child("app"), NO_SWAP));
        }
        assertThat(kernel.cgroups().converge(targets).created()).hasSize(2201);
        List<String> written = new ArrayList<>();
        kernel.failWrites((path, file) -> written.add(file), Errno.EIO);
        assertThat(kernel.cgroups().converge(targets).failures()).isEmpty();
        assertThat(written).isEmpty();
    }
}
