package io.cglet.testing.cgroups;

import static io.cglet.cgroupfs.CgroupSettings.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.watch.Watch;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every kernel, simulated or real, must do behind {@link Cgroups}. */
abstract class CgroupsContract {
    static final CgroupPath TOP = CgroupPath.of("/cglet-contract");
    static final CgroupPath POD = TOP.child("pod");
    static final CgroupPath APP = POD.child("app");
    static final long MIB = 1 << 20;

    /** Version, file, text, and then what the file reads or the errno. Each row builds on those before. */
    private static final String RULES = """
            V2|memory.max|100000000|99999744
            V2|memory.max|1G|1073741824
            V2|memory.max|-1|EINVAL
            V2|memory.oom.group|2|EINVAL
            V2|cpu.weight|0|ERANGE
            V2|cpu.max|999|EINVAL
            V2|cpu.max|17592186044416|EINVAL
            V2|cpu.max|5000 999|EINVAL
            V2|cpu.max|5000 50000|5000 50000
            V2|cpu.max|6000|6000 50000
            V2|cpu.max.burst|6001|EINVAL
            V2|cpu.max.burst|6000|6000
            V2|cpu.max|5000|EINVAL
            V2|io.max|DISK rbps=0|ERANGE
            V2|io.max|DISK wiops=7|DISK rbps=max wbps=max riops=max wiops=7
            V2|io.max|DISK rbps=1|EINVAL|DISK rbps=1 wbps=max riops=max wiops=7
            V2|cgroup.kill|0|ERANGE
            V2|cgroup.subtree_control|memory|EINVAL
            V2|cgroup.subtree_control|+hugetlb|ENOENT
            V1|memory.memsw.limit_in_bytes|1G|EINVAL
            V1|memory.limit_in_bytes|max|EINVAL
            V1|memory.limit_in_bytes|100000000|99999744
            V1|memory.memsw.limit_in_bytes|1G|1073741824
            V1|memory.limit_in_bytes|-1|EINVAL
            V1|cpu.shares|1|2
            V1|cpu.cfs_quota_us|-5|-1
            V1|cpu.cfs_quota_us|50001|EINVAL
            V1|cpu.cfs_quota_us|50000|50000
            V1|cpu.cfs_period_us|50000|EINVAL
            V1|cpu.cfs_burst_us|50001|EINVAL
            V1|blkio.throttle.read_iops_device|DISK 4294967301|
            V1|blkio.throttle.read_iops_device|DISK 5|DISK 5
            V1|blkio.throttle.read_iops_device|DISK 0|
            V1 V2|pids.max|-1|EINVAL
            V1 V2|pids.max|4194305|EINVAL
            V1 V2|cgroup.procs|-1|EINVAL
            V1 V2|cgroup.procs|4194304|ESRCH
            """;

    Rig rig;
    Cgroups cgroups;

    abstract Rig newRig() throws IOException;

    abstract int randomTransitions();

    @BeforeEach
    void claimTop() throws IOException {
        rig = newRig();
        assertThat(rig.cgroupsWithout()
                        .converge(List.of(new CgroupTarget(TOP, DEFAULTS)))
                        .failures())
                .isEmpty();
        cgroups = rig.cgroupsWithout().confinedTo(TOP);
    }

    @AfterEach
    void leaveNothing() throws IOException {
        rig.await("an empty subtree", () -> cgroups.kill(TOP));
        rig.await("the removal", () -> cgroups.removeIfVacated(TOP));
        assertThat(cgroups.exists(TOP)).isFalse();
        rig.close();
    }

    Convergence converge(CgroupSettings pod, CgroupSettings app) {
        Convergence result = cgroups.converge(List.of(new CgroupTarget(POD, pod), new CgroupTarget(APP, app)));
        assertThat(result.failures()).isEmpty();
        return result;
    }

    void useKernelWithout(String file) {
        cgroups = rig.cgroupsWithout(file).confinedTo(TOP);
    }

    <T> T pick(T onV1, T onV2) {
        return cgroups.version() == CgroupVersion.V1 ? onV1 : onV2;
    }

    static CgroupSettings memory(long mib) {
        return DEFAULTS.withMemoryMax(Limit.of(mib * MIB)).withSwapMax(Limit.of(0));
    }

    private static void assertRefused(Errno errno, String advice, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        KernelException.class, e -> assertThat(e.errno()).isEqualTo(errno))
                .hasMessageContaining(advice);
    }

    @Test
    void roundsAndRefusesLikeLinux() throws IOException {
        converge(DEFAULTS.withCpuQuotaMicros(Limit.of(50_000)), DEFAULTS);
        for (String rule :
                RULES.replace("DISK", rig.twoDisks().get(1).toString()).lines().toList()) {
            String[] row = rule.split("\\|", -1);
            if (row[0].contains(cgroups.version().name())) {
                String outcome;
                try {
                    rig.write(APP, row[1], row[2]);
                    outcome = rig.read(APP, row[1]);
                } catch (KernelException e) {
                    outcome = e.errno().name();
                }
                // Where kernels differ, a row has the answer of each.
                assertThat(outcome).as(rule).isIn(List.of(row).subList(3, row.length));
            }
        }
    }

    @Test
    void aNewCgroupHoldsTheDefaults() throws IOException {
        Convergence result = converge(DEFAULTS, DEFAULTS);
        assertThat(result.created()).containsExactly(POD, APP);
        assertThat(result.changes()).isEmpty();
        assertThat(cgroups.children(POD)).containsExactly(APP);
        Set<Setting> expected = EnumSet.allOf(Setting.class);
        expected.removeAll(pick(
                Set.of(Setting.MEMORY_MIN, Setting.MEMORY_LOW, Setting.MEMORY_HIGH, Setting.OOM_GROUP),
                Set.<Setting>of()));
        assertThat(cgroups.enforceable(TOP)).isEqualTo(expected);
        assertThat(cgroups.enforceable(CgroupPath.ROOT)).isEqualTo(expected);
    }

    @Test
    void aCpusetIsNarrowedAndGivenBackUnderALiveProcess() throws IOException {
        CgroupSettings pinned = DEFAULTS.withCpuset(new Cpuset(IdSet.parse("1"), IdSet.parse("0")));
        assertThat(converge(DEFAULTS, pinned).failures()).isEmpty();
        rig.startFamily(APP);
        assertThat(cgroups.effectiveCpuset(APP)).isEqualTo(pinned.cpuset());

        assertThat(converge(DEFAULTS, DEFAULTS).failures()).isEmpty();
        assertThat(cgroups.effectiveCpuset(APP)).isEqualTo(cgroups.effectiveCpuset(CgroupPath.ROOT));
        assertThat(converge(DEFAULTS, DEFAULTS).changes()).isEmpty();
        CgroupSettings beyond = DEFAULTS.withCpuset(new Cpuset(IdSet.parse("900"), IdSet.EMPTY));
        assertThat(cgroups.converge(List.of(new CgroupTarget(APP, beyond))).failures())
                .hasSize(1);
    }

    @Test
    void aLimitOnHugePagesIsInWholePages() throws IOException {
        CgroupSettings limited = DEFAULTS.withHugePagesMax(Map.of(new Bytes(2 << 20), new Bytes(5 << 20)));

        assertThat(converge(limited, limited).failures()).isEmpty();
        assertThat(rig.read(APP, pick("hugetlb.2MB.limit_in_bytes", "hugetlb.2MB.max")))
                .isEqualTo("4194304");
    }

    @Test
    void anyTransitionTakesOnePassAndASecondWritesNothing() throws IOException {
        List<CgroupPath> tree = List.of(TOP, POD, APP, POD.child("sidecar"));
        for (int seed = 0; seed < randomTransitions(); seed++) {
            List<CgroupTarget> targets =
                    new RandomSettings(seed * 7919L, cgroups.version(), rig.twoDisks()).forTree(tree);
            Convergence first = cgroups.converge(targets);
            assertThat(first.failures()).as("seed %d", seed).isEmpty();
            assertThat(first.heldBack()).as("seed %d", seed).isEmpty();
            for (CgroupTarget target : targets) {
                for (ControlValue value : cgroups.version().render(target.settings(), rig.pageSize())) {
                    assertThat(rig.read(target.path(), value.file())
                                    .lines()
                                    .sorted()
                                    .toList())
                            .as("seed %d, %s", seed, value)
                            .isEqualTo(value.text().lines().sorted().toList());
                }
            }
            assertThat(cgroups.converge(targets))
                    .isEqualTo(new Convergence(List.of(), List.of(), List.of(), List.of()));
        }
    }

    @Test
    void takesAQuotaBeyondWhatTheKernelCanHold() throws IOException {
        CgroupSettings huge =
                DEFAULTS.withCpuQuotaMicros(Limit.of(Long.MAX_VALUE)).withCpuBurstMicros(Long.MAX_VALUE);
        converge(huge, huge);
        assertThat(rig.read(APP, pick("cpu.cfs_quota_us", "cpu.max"))).startsWith("17592186044415");
    }

    @Test
    void lowersAQuotaRightAfterAChildIsRemoved() throws IOException {
        CgroupSettings twoCores = DEFAULTS.withCpuQuotaMicros(Limit.of(200_000));
        converge(twoCores, twoCores);
        cgroups.remove(APP);
        assertThat(cgroups.converge(List.of(new CgroupTarget(POD, DEFAULTS.withCpuQuotaMicros(Limit.of(1000)))))
                        .failures())
                .isEmpty();
    }

    @Test
    void noticesAndRepairsAnOutsideWrite() throws IOException {
        converge(DEFAULTS, DEFAULTS);
        for (String file :
                List.of("pids.max", pick("cpu.shares", "cpu.weight"), pick("memory.limit_in_bytes", "memory.max"))) {
            String before = rig.read(APP, file);
            List<CgroupSignal> signals = new CopyOnWriteArrayList<>();
            try (Watch watch = cgroups.watch(APP, signals::add)) {
                rig.write(APP, file, "8192");
                rig.await("a signal for " + file, () -> signals.contains(CgroupSignal.SETTINGS_WRITTEN));
            }
            assertThat(converge(DEFAULTS, DEFAULTS).changes())
                    .extracting("path", "file", "from", "to")
                    .containsExactly(tuple(APP, file, "8192", before));
        }
    }

    @Test
    void signalsAnOomKillOnceItIsCounted() throws IOException {
        converge(DEFAULTS, memory(16));
        assertSignalledWith(new Counters(1, 0), () -> rig.runOutOfMemory(APP));
    }

    @Test
    void signalsARefusedFork() throws IOException {
        converge(DEFAULTS.withPidsMax(Limit.of(3)), DEFAULTS);
        assertSignalledWith(new Counters(0, 1), () -> rig.runOutOfPids(APP));
    }

    private void assertSignalledWith(Counters expected, Executable cause) throws IOException {
        List<Counters> seenAtSignal = new CopyOnWriteArrayList<>();
        Consumer<CgroupSignal> listener = signal ->
                seenAtSignal.add(assertDoesNotThrow(() -> cgroups.counters(POD)).orElseThrow());
        try (Watch pod = cgroups.watch(POD, listener);
                Watch app = cgroups.watch(APP, listener)) {
            assertDoesNotThrow(cause);
            rig.await("a signal with " + expected, () -> seenAtSignal.contains(expected));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"nothing", "memory.reclaim"})
    void holdsBackAMemoryCutUntilTheCacheIsReclaimed(String lacking) throws IOException {
        useKernelWithout(lacking);
        converge(DEFAULTS, memory(128));
        int pid = rig.useMemory(APP, 12, 32);
        MemoryStats usage = cgroups.reader().memory(POD).orElseThrow();
        assertThat(usage.usage().value()).isBetween(44 * MIB, 52 * MIB);
        assertThat(cgroups.chargedWorkingSet(POD).value()).isBetween(12 * MIB, 20 * MIB);

        assertThat(cgroups.reclaimTo(APP, new Bytes(8 * MIB))).isFalse();
        Convergence held = converge(DEFAULTS, memory(24));
        assertThat(held.changes()).isEmpty();
        assertThat(held.heldBack()).singleElement().satisfies(heldBack -> {
            assertThat(heldBack.wanted()).isEqualTo(new Bytes(24 * MIB));
            assertThat(heldBack.usage().value()).as("use, cache included").isGreaterThanOrEqualTo(44 * MIB);
        });

        assertThat(cgroups.reclaimTo(APP, new Bytes(24 * MIB))).isTrue();
        Convergence done = converge(DEFAULTS, memory(24));
        assertThat(done.heldBack()).isEmpty();
        assertThat(done.changes()).extracting("from", "to").containsOnly(tuple("134217728", "25165824"));
        assertThat(rig.isAlive(pid)).isTrue();
        assertThat(cgroups.counters(APP)).contains(new Counters(0, 0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nothing", "cgroup.kill"})
    void killsAFrozenSubtreeAndNothingElse(String lacking) throws IOException {
        useKernelWithout(lacking);
        converge(DEFAULTS, DEFAULTS);
        cgroups.create(TOP.child("other"));
        int bystander = rig.startFamily(TOP.child("other"));
        int pid = rig.startFamily(APP);
        assertThat(cgroups.processes(APP)).hasSize(2).contains(pid);
        assertThat(cgroups.processes(POD)).isEmpty();
        assertThat(cgroups.cgroupOf(pid)).contains(APP);
        assertRefused(Errno.EBUSY, "killed first", () -> cgroups.remove(POD));

        freeze(APP);
        rig.await("the kill", () -> cgroups.kill(POD));
        rig.await("the death", () -> !rig.isAlive(pid));
        assertThat(cgroups.cgroupOf(pid)).isEmpty();
        assertThat(rig.isAlive(bystander)).isTrue();
        assertThat(rig.read(APP, pick("freezer.state", "cgroup.freeze"))).isEqualTo(pick("THAWED", "0"));
    }

    @Test
    void killsBelowAFrozenParentWithoutThawingIt() throws IOException {
        converge(DEFAULTS, DEFAULTS);
        int pid = rig.startFamily(APP);
        freeze(POD);
        rig.await("the kill", () -> cgroups.kill(APP));
        rig.await("the death", () -> !rig.isAlive(pid));
        assertThat(rig.read(POD, pick("freezer.state", "cgroup.freeze"))).isEqualTo(pick("FROZEN", "1"));
    }

    private void freeze(CgroupPath path) throws IOException {
        rig.write(path, pick("freezer.state", "cgroup.freeze"), pick("FROZEN", "1"));
        rig.await(
                "the freeze",
                () -> rig.read(path, pick("freezer.state", "cgroup.events")).contains(pick("FROZEN", "frozen 1")));
    }

    @Test
    void anAbsentCgroupIsNoError() throws IOException {
        assertThat(cgroups.reader().stats(APP)).isEmpty();
        assertThat(cgroups.counters(APP)).isEmpty();
        assertThat(cgroups.processes(APP)).isEmpty();
        assertThat(cgroups.children(APP)).isEmpty();
        assertThat(cgroups.kill(APP)).isTrue();
        cgroups.remove(APP);
    }

    @Test
    void keepsToItsSubtree() throws IOException {
        converge(DEFAULTS, DEFAULTS);
        int pid = rig.startFamily(APP);
        Cgroups narrow = cgroups.confinedTo(TOP.child("po")).confinedTo(TOP);
        assertRefused(Errno.EPERM, "keeps to", () -> narrow.kill(POD));
        assertRefused(Errno.EPERM, "keeps to", () -> narrow.remove(POD));
        assertRefused(Errno.EPERM, "keeps to", () -> narrow.attach(APP, pid));
        assertRefused(Errno.EPERM, "keeps to", () -> narrow.create(POD.child("new")));
        assertRefused(Errno.EPERM, "keeps to", () -> narrow.reclaimTo(APP, Bytes.ZERO));
        Convergence result = narrow.converge(List.of(new CgroupTarget(APP, memory(64))));
        assertThat(result.changes()).isEmpty();
        assertThat(result.failures()).hasSize(1);
        assertThat(rig.isAlive(pid)).isTrue();
    }

    @Test
    void ofAnotherOwnersCgroupOnlyTheChosenSettingsAreWrittenAndItIsNeverMade() throws IOException {
        CgroupSettings theirs = memory(64).withCpuQuotaMicros(Limit.of(5000));
        converge(theirs, DEFAULTS);
        CgroupSettings ours = DEFAULTS.withPidsMax(Limit.of(9));
        Optional<Set<Setting>> only = Optional.of(Set.of(Setting.PIDS_MAX));

        Convergence result = cgroups.converge(
                List.of(new CgroupTarget(POD, ours, only), new CgroupTarget(POD.child("absent"), ours, only)));

        assertThat(result.changes()).extracting("file").containsExactly("pids.max");
        assertThat(result.failures()).isEmpty();
        assertThat(cgroups.exists(POD.child("absent"))).isFalse();
        assertThat(cgroups.converge(List.of(new CgroupTarget(POD, theirs.withPidsMax(Limit.of(9)))))
                        .changes())
                .isEmpty();
    }

    @Test
    void aRefusedDiskHoldsUpNoOtherSetting() throws IOException {
        IoLimit limit = new IoLimit(Limit.of(MIB), Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED);
        CgroupSettings settings = memory(64)
                .withIoLimits(
                        Map.of(SimulatedRig.NOT_A_DISK, limit, rig.twoDisks().get(1), limit));
        Convergence result = cgroups.converge(List.of(new CgroupTarget(POD, settings)));
        assertThat(result.changes()).extracting("setting").contains(Setting.IO_MAX, Setting.MEMORY_MAX);
        assertThat(result.failures()).singleElement().satisfies(failure -> {
            assertThat(failure.setting()).contains(Setting.IO_MAX);
            assertThat(failure.message()).contains("ENODEV", "not a partition");
        });
    }

    @Test
    void nestsBelowAProcessAndUndoesIt() throws IOException {
        cgroups.converge(List.of(new CgroupTarget(POD, DEFAULTS)));
        int pid = rig.startFamily(POD);
        List<CgroupTarget> limited = List.of(new CgroupTarget(APP, DEFAULTS.withPidsMax(Limit.of(9))));
        assertThat(cgroups.converge(limited).failures())
                .hasSize(pick(0, 1))
                .allSatisfy(failure -> assertThat(failure.message()).contains("cannot both hold processes"));

        for (int member : cgroups.processes(POD)) {
            cgroups.attach(APP, member);
        }
        assertThat(cgroups.converge(limited).failures()).isEmpty();
        if (cgroups.version() == CgroupVersion.V2) {
            assertRefused(Errno.EBUSY, "cannot both hold processes", () -> cgroups.attach(POD, pid));
        }
        cgroups.disableForChildren(POD, cgroups.enabledForChildren(POD));
        cgroups.attach(POD, pid);
        assertThat(cgroups.cgroupOf(pid)).contains(POD);
    }
}
