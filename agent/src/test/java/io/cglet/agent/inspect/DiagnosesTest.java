package io.cglet.agent.inspect;

import static io.cglet.agent.inspect.TestHost.MI;
import static io.cglet.agent.inspect.TestHost.only;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import io.cglet.testing.MachineFolder.Cgroup;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The thresholds and the wording. That real workloads give such figures is shown in the guest. */
class DiagnosesTest {
    @TempDir
    Path folder;

    private TestHost host;
    private Cgroup slice;
    private Cgroup web;

    private void on(CgroupVersion version) {
        host = new TestHost(folder, version);
        slice = host.cgroup("/shop.slice");
        web = host.cgroup("/shop.slice/web.service");
    }

    private static String stalledFor(long millis) {
        return "some avg10=50.00 avg60=0.00 avg300=0.00 total=" + millis * 1000;
    }

    @ParameterizedTest
    @EnumSource
    void aBusyWorkloadWithinItsLimitsGetsNone(CgroupVersion version) throws IOException {
        on(version);
        web.quota(100_000).memoryLimit(100 * MI).memory(40 * MI, 0, MI, 20 * MI).set("pids.max", 10);
        // Throttled as it started, and once just now.
        web.cpu(5000, 60, 30);

        assertThat(host.explain("web", () -> web.cpu(6200, 80, 31)).diagnoses()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void throttlingIsBurstsOrALowLimitByTheAverage(CgroupVersion version) throws IOException {
        on(version);
        web.quota(50_000);

        assertThat(only(Code.THROTTLED_IN_BURSTS, host.explain("web", () -> web.cpu(250, 6, 4))))
                .contains(
                        "4 of the 6 periods",
                        "used 125m on average, of a limit of 500m",
                        "systemctl set-property web.service CPUQuota=");
        assertThat(only(Code.CPU_LIMIT_REACHED, host.explain("web", () -> web.cpu(1250, 26, 24))))
                .contains("its limit of 500m");
        web.cpu(90_000, 1000, 400);
        assertThat(only(Code.THROTTLED_IN_BURSTS, host.explain("web")))
                .contains("has often been throttled", "400 of the 1000");
    }

    @ParameterizedTest
    @EnumSource
    void anAncestorsQuotaBindsAndTroublesOnlyThoseThatWantToRun(CgroupVersion version) throws IOException {
        on(version);
        slice.quota(20_000);
        web.quota(50_000);

        assertThat(host.explain("web", () -> slice.cpu(400, 20, 20)).diagnoses())
                .isEmpty();
        Explanation explanation = host.explain("web", () -> {
            slice.cpu(800, 40, 40);
            web.cpu(400, 20, 0);
        });
        assertThat(only(Code.CPU_LIMIT_REACHED, explanation))
                .startsWith("shop.slice wants more")
                .contains("web.service shares that limit");
        Explanation.Value quota = TestHost.value(explanation.sections().get(0), Setting.CPU_QUOTA);
        assertThat(quota.written().orElseThrow()).startsWith("50000");
        assertThat(quota.effective().orElseThrow()).startsWith("200m, bound by shop.slice");
    }

    @Test
    void theContestMayBeAnAncestorsAndNeedsABusyMachine() throws IOException {
        on(CgroupVersion.V2);
        Cgroup batch = host.cgroup("/batch.slice").weight(900);
        Cgroup build = host.cgroup("/batch.slice/build.service");

        assertThat(host.explain("web", () -> web.set("cpu.pressure", stalledFor(1500)))
                        .diagnoses())
                .isEmpty();
        Explanation explanation = host.explain("web", () -> {
            // The root has missed half of its ticks.
            host.cgroup("/").cpu(2000, 0, 0);
            batch.cpu(3600, 0, 0);
            build.cpu(3600, 0, 0);
            slice.cpu(400, 0, 0);
            web.cpu(400, 0, 0).set("cpu.pressure", stalledFor(3100));
        });
        assertThat(only(Code.OUTWEIGHED, explanation))
                .contains(
                        "outweighed by build.service",
                        "waited for a CPU 80%",
                        "batch.slice has weight 900",
                        "set-property shop.slice CPUWeight=");
        assertThat(TestHost.value(explanation.sections().get(0), Setting.CPU_WEIGHT)
                        .effective())
                .contains("about 200m when every neighbour is busy");
    }

    @Test
    void ofTwoLostContestsTheCostlierIsReported() throws IOException {
        on(CgroupVersion.V2);
        Cgroup batch = host.cgroup("/batch.slice").weight(150);
        Cgroup search = host.cgroup("/shop.slice/search.service").weight(1900);

        assertThat(only(Code.OUTWEIGHED, host.explain("web", () -> {
                    batch.cpu(2400, 0, 0);
                    slice.cpu(1600, 0, 0);
                    search.cpu(1520, 0, 0);
                    web.cpu(80, 0, 0).set("cpu.pressure", stalledFor(1900));
                })))
                .contains("outweighed by search.service");
    }

    @Test
    void onV1TheWaitComesFromTheScheduler() throws IOException {
        on(CgroupVersion.V1);
        web.process(70, "web");
        host.files().write("/proc/70/task/70/schedstat", "0 0 0");

        assertThat(only(Code.CPU_CONTENDED, host.explain("web", () -> {
                    host.cgroup("/").cpu(4000, 0, 0);
                    host.files().write("/proc/70/task/70/schedstat", "1 1000000000 1");
                })))
                .contains("waited for a CPU 50%");
    }

    @ParameterizedTest
    @EnumSource
    void fullMemoryIsNamedByItsLargestPart(CgroupVersion version) throws IOException {
        on(version);
        web.memoryLimit(100 * MI);

        web.memory(70 * MI, 5 * MI, 5 * MI, 0);
        assertThat(only(Code.MEMORY_IS_HEAP, host.explain("web")))
                .contains("uses 80Mi of 100Mi: heap 70Mi, tmpfs 5Mi, kernel 5Mi, cache 0");
        web.memory(5 * MI, 70 * MI, 5 * MI, 0);
        only(Code.MEMORY_IS_TMPFS, host.explain("web"));
        web.memory(5 * MI, 5 * MI, 70 * MI, 0);
        only(Code.MEMORY_IS_KERNEL, host.explain("web"));
        web.memory(5 * MI, 0, 0, 95 * MI);
        assertThat(only(Code.MEMORY_IS_CACHE, host.explain("web"))).contains("None needed");
    }

    @ParameterizedTest
    @EnumSource
    void aKillIsNearUnderAnAncestorsLimitToo(CgroupVersion version) throws IOException {
        on(version);
        slice.memoryLimit(100 * MI).memory(96 * MI, 0, 0, 0);

        assertThat(only(Code.NEAR_OOM_KILL, host.explain("web")))
                .contains("shop.slice is 4Mi from an OOM kill", "web.service is under that limit, and holds 1Mi");
    }

    @Test
    void theKernelsMemoryCountersTellKillsThrashingAndMemoryHigh() throws IOException {
        on(CgroupVersion.V2);
        web.memoryLimit(100 * MI).set("memory.events", "max 9\noom_kill 2");
        assertThat(only(Code.OOM_KILLED, host.explain("web")))
                .contains("lost 2 processes", "reached its limit of 100Mi");

        web.memory(0, 0, 0, 100 * MI).set("memory.events", "max 9");
        assertThat(only(
                        Code.THRASHING,
                        host.explain(
                                "web",
                                () -> web.set("memory.events", "max 90")
                                        .set("memory.stat", "workingset_refault_file 5000"))))
                .contains("5000 pages came back");

        Cgroup inner = host.cgroup(web.path() + "/inner").memoryLimit(100 * MI).memory(0, 0, 0, 99 * MI);
        assertThat(only(Code.THRASHING, host.explain(inner.path(), () -> {
                    web.set("memory.events", "max 200");
                    inner.set("memory.stat", "workingset_refault_file 9000");
                })))
                .startsWith("web.service keeps reading back");

        web.memory(50 * MI, 0, 0, 0).set("memory.high", 48 * MI);
        assertThat(only(Code.HELD_BY_MEMORY_HIGH, host.explain("web", () -> web.set("memory.events", "high 7"))))
                .contains("more than 48Mi", "7 times");
    }

    @ParameterizedTest
    @EnumSource
    void pidsRunOutAtTheFullestLevel(CgroupVersion version) throws IOException {
        on(version);
        slice.set("pids.max", 8).set("pids.current", 8);
        web.set("pids.max", 100).set("pids.events", "max 3");

        assertThat(only(Code.OUT_OF_PIDS, host.explain("web")))
                .contains("shop.slice is out of pids", "refused 3 forks", "TasksMax=");
    }

    @Test
    void ioIsHeldByALimitOrElseByTheDisk() throws IOException {
        on(CgroupVersion.V2);
        host.files().write("/sys/dev/block/8:0/uevent", "DEVNAME=sda\n");
        web.set("io.max", "8:0 rbps=max wbps=1048576 riops=max wiops=max");

        assertThat(only(
                        Code.HELD_BY_IO_LIMIT,
                        host.explain("web", () -> web.set("io.stat", "8:0 rbytes=0 wbytes=2097152 rios=0 wios=8"))))
                .contains("writes 1Mi/s on /dev/sda", "of a limit of 1Mi/s");
        only(Code.WAITING_FOR_IO, host.explain("web", () -> web.set("io.pressure", stalledFor(1900))));
    }

    @Test
    void aFrozenUnitSaysSo() throws IOException {
        on(CgroupVersion.V2);
        web.set("cgroup.events", "populated 1\nfrozen 1");

        assertThat(only(Code.FROZEN, host.explain("web"))).contains("systemctl thaw");
    }

    @ParameterizedTest
    @EnumSource
    void aCgroupThatVanishesWhileItIsWatchedIsNoError(CgroupVersion version) throws IOException {
        on(version);
        Host opened = host.open();
        List<CgroupIdentity> listed = opened.inventory().all();
        Explainer examination = new Explainer(Target.of(opened, listed.get(2)), () -> 0);
        web.remove();

        assertThat(examination.finish(TestHost.NOW).sections())
                .extracting(Explanation.Section::exists)
                .containsExactly(false);
        assertThat(new Sampler(opened, () -> 0, true).read(listed))
                .extracting(it -> it.identity().fullName())
                .containsExactly("/", "shop.slice");
    }
}
