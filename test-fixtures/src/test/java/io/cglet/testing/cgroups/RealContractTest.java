package io.cglet.testing.cgroups;

import static io.cglet.cgroupfs.CgroupSettings.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract on the guest's kernel, and what only a real one can show. */
@RealKernel
class RealContractTest extends CgroupsContract {
    private RealRig real;

    /**
     * Whenever it next looks at the root cgroup, systemd disables the controllers that no unit of its own needs, and
     * on v1 removes their empty cgroups. A delegated unit needs them all, as the product's does.
     */
    @BeforeAll
    static void keepEveryControllerInUse() throws Exception {
        shell("systemd-run -q --unit=contract-holder -p Delegate=yes sleep infinity");
    }

    @AfterAll
    static void releaseControllers() throws Exception {
        shell("systemctl stop contract-holder");
    }

    @Override
    Rig newRig() throws IOException {
        real = new RealRig();
        return real;
    }

    @Override
    int randomTransitions() {
        return 15;
    }

    @ParameterizedTest
    @ValueSource(strings = {"nothing", "cgroup.kill"})
    void removesAForkBombWhole(String lacking) throws IOException {
        useKernelWithout(lacking);
        converge(DEFAULTS.withPidsMax(Limit.of(24)).withCpuQuotaMicros(Limit.of(50_000)), DEFAULTS);
        // Unlike a shell's, it outlives refused forks, so any survivor refills the cgroup.
        real.run(APP, "exec perl -e 'fork while 1'");
        rig.await("refused forks", () -> cgroups.counters(POD).orElseThrow().pidsLimitHits() > 100);
        assertThat(cgroups.processes(APP)).hasSize(24);
        rig.await("the kill", () -> cgroups.kill(POD));
        rig.await("the removal", () -> cgroups.removeIfVacated(POD));
        assertThat(cgroups.exists(POD)).isFalse();
    }

    @Test
    void aForkBombIsSignalledOnceASecond() throws IOException {
        // Newer kernels signal only the cgroup whose limit was reached, and those above it.
        converge(DEFAULTS.withCpuQuotaMicros(Limit.of(50_000)), DEFAULTS.withPidsMax(Limit.of(4)));
        List<Long> signalNanos = new CopyOnWriteArrayList<>();
        try (Watch watch = cgroups.watch(APP, signal -> signalNanos.add(System.nanoTime()))) {
            real.run(APP, "exec perl -e 'fork while 1'");
            rig.await("three signals", () -> signalNanos.size() >= 3);
        }
        assertThat(Duration.ofNanos(signalNanos.get(2) - signalNanos.get(0))).isGreaterThan(Duration.ofMillis(1900));
    }

    @Test
    void anchorsPathsWhereAProcessSitsInEachHierarchy() throws IOException {
        converge(DEFAULTS, DEFAULTS);
        int pid = rig.startFamily(APP);
        CgroupPath elsewhere = TOP.child("elsewhere");
        if (cgroups.version() == CgroupVersion.V1) {
            cgroups.create(elsewhere);
            rig.write(elsewhere, "cgroup.procs", Integer.toString(pid));
        }
        Cgroups anchored = real.anchoredAt(pid);
        CgroupPath nested = anchored.cgroupOf(pid).orElseThrow().child("nested");
        anchored.create(nested);
        assertThat(nested.parent()).isEqualTo(pick(elsewhere, APP));
        assertThat(rig.read(APP.child("nested"), pick("pids.max", "cgroup.freeze")))
                .isEqualTo(pick("max", "0"));
    }

    @Test
    void measuresUse() throws IOException {
        // On v1, Linux 6.1 counts IO only where it limits it.
        IoLimit ample = new IoLimit(Limit.of(1024 * MIB), Limit.of(1024 * MIB), Limit.UNLIMITED, Limit.UNLIMITED);
        converge(
                DEFAULTS,
                DEFAULTS.withCpuQuotaMicros(Limit.of(50_000))
                        .withIoLimits(pick(Map.of(rig.twoDisks().get(0), ample), Map.of())));
        long start = System.nanoTime();
        real.run(
                APP,
                "dd if=/dev/zero of=$1 bs=1M count=2 oflag=direct; dd if=$1 of=/dev/null bs=1M iflag=direct; while :; do :; done");
        // A count of periods says little of time: when the host holds the guest up, all that pass count as throttled.
        rig.await("CPU time, throttling and IO", () -> {
            CgroupStats usage = cgroups.reader().stats(APP).orElseThrow();
            return usage.cpu().orElseThrow().usage().toMillis() >= 200
                    && usage.cpu().orElseThrow().throttledPeriods() > 5
                    && usage.totalIo().readBytes() >= 2 * MIB
                    && usage.pids().orElseThrow().current() == 1;
        });
        CgroupStats usage = cgroups.reader().stats(APP).orElseThrow();
        Duration allCpus = Duration.ofNanos(System.nanoTime() - start)
                .multipliedBy(Runtime.getRuntime().availableProcessors());
        assertThat(usage.cpu().orElseThrow().periods())
                .isGreaterThanOrEqualTo(usage.cpu().orElseThrow().throttledPeriods());
        assertThat(usage.cpu().orElseThrow().usage()).isLessThan(allCpus);
        assertThat(usage.cpu().orElseThrow().throttled()).isBetween(Duration.ofMillis(1), allCpus);
        assertThat(usage.totalIo().writtenBytes()).isBetween(2 * MIB, 3 * MIB);
        assertThat(usage.memory().orElseThrow().peak().orElseThrow().value()).isGreaterThan(MIB);
    }

    @Test
    void aMemoryLimitIsNotEvadedThroughSwap() throws Exception {
        String hog = "exec dd if=/dev/zero of=/dev/null bs=24M count=1";
        shell("mkswap -q /dev/vdb && swapon /dev/vdb");
        try {
            converge(DEFAULTS, memory(16).withSwapMax(Limit.UNLIMITED));
            assertThat(real.run(APP, hog).waitFor()).as("with swap allowed").isZero();
            for (String lacking : List.of("nothing", "memory.memsw.limit_in_bytes")) {
                useKernelWithout(lacking);
                rig.await("the removal", () -> cgroups.removeIfVacated(POD));
                converge(DEFAULTS, memory(16));
                assertThat(real.run(APP, hog).waitFor())
                        .as("on a kernel that lacks %s", lacking)
                        .isEqualTo(137);
            }
        } finally {
            shell("swapoff /dev/vdb");
        }
    }

    private static void shell(String script) throws Exception {
        assertThat(new ProcessBuilder("sh", "-c", script).start().waitFor())
                .as(script)
                .isZero();
    }

    @Test
    void aClosedWatchKeepsNothing() throws IOException {
        converge(DEFAULTS, DEFAULTS);
        cgroups.watch(APP, signal -> {}).close();
        long before = eventfdsAndInotifyWatches();
        Watch watch = cgroups.watch(APP, signal -> {});
        assertThat(eventfdsAndInotifyWatches()).isGreaterThan(before);
        watch.close();
        assertThat(eventfdsAndInotifyWatches()).isEqualTo(before);
    }

    private static long eventfdsAndInotifyWatches() throws IOException {
        long count = 0;
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/self/fdinfo"))) {
            for (Path info : descriptors) {
                try {
                    count += Files.readAllLines(info).stream()
                            .filter(line -> line.matches("(inotify wd|eventfd-count):.*"))
                            .count();
                } catch (NoSuchFileException closedMeanwhile) {
                    continue;
                }
            }
        }
        return count;
    }
}
