package io.cglet.cgroupfs.stats;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.OddNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Seeded variations of what a kernel can show: extreme figures, lines and files that it lacks or adds, and odd names. */
class ReaderFuzzTest {
    private static final CgroupPath POD = CgroupPath.of("/pod");
    private static final BlockDevice DISK = new BlockDevice(8, 0);
    private static final int ROUNDS = 400;

    /** Each # in a file is one of these. A counter that is summed over CPUs can be a little below zero. */
    private static final List<String> COUNTS =
            List.of("0", "1", "4096", "4294967296", "1125899906842624", "-4096", "18446744073709547520");

    /** Each @ is one of these. */
    private static final List<String> LIMITS =
            List.of("max", "-1", "1", "1000", "17592186044415", "9223372036854771712", "18446744073709551615");

    private static final String PRESSURE = """
            some avg10=0.00 avg60=100.00 avg300=9.99 total=18446744073709551
            full avg10=0.00 avg60=0.00 avg300=0.00 total=0""";

    private static final Map<String, String> FILES = Map.ofEntries(
            Map.entry("cpu.stat", keyed("usage_usec user_usec nr_periods nr_throttled throttled_usec throttled_time")),
            Map.entry("cpuacct.usage", "#"),
            Map.entry("cpuacct.stat", keyed("user system")),
            Map.entry("cpu.weight", "0"),
            Map.entry("cpu.shares", "2"),
            Map.entry("cpu.max", "@ 1000"),
            Map.entry("cpu.cfs_quota_us", "@"),
            Map.entry("cpu.cfs_period_us", "1000000"),
            Map.entry(
                    "memory.stat",
                    keyed("anon file kernel kernel_stack pagetables slab slab_reclaimable sock shmem inactive_file"
                            + " total_rss total_cache total_shmem total_inactive_file")),
            Map.entry("memory.current", "#"),
            Map.entry("memory.usage_in_bytes", "#"),
            Map.entry("memory.kmem.usage_in_bytes", "#"),
            Map.entry("memory.swap.current", "#"),
            Map.entry("memory.events", keyed("high max oom oom_kill oom_group_kill")),
            Map.entry("memory.oom_control", keyed("oom_kill_disable under_oom oom_kill")),
            Map.entry("memory.max", "@"),
            Map.entry("memory.limit_in_bytes", "@"),
            Map.entry("memory.memsw.limit_in_bytes", "@"),
            Map.entry("pids.current", "#"),
            Map.entry("pids.max", "@"),
            Map.entry("cpu.pressure", PRESSURE),
            Map.entry("memory.pressure", PRESSURE),
            Map.entry("io.stat", "7:1 \n8:0 rbytes=# wbytes=# rios=# wios=# cost.usage=#\n(unknown) rbytes=#\n7:0 "),
            Map.entry("io.max", "8:0 rbps=@ wbps=@ riops=@ wiops=@"),
            Map.entry(
                    "blkio.throttle.io_service_bytes_recursive", "8:0 Read #\n8:0 Write #\n(unknown) Read #\nTotal #"),
            Map.entry("blkio.throttle.io_serviced_recursive", "8:0 Read #\n8:0 Write #\nTotal #"),
            Map.entry("blkio.throttle.read_bps_device", "8:0 @"));

    private final Random random = new Random(1);

    @TempDir
    Path root;

    private static String keyed(String keys) {
        return keys.replace(" ", " #\n") + " #";
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text + "\n");
    }

    private CgroupReader reader(CgroupVersion version) throws IOException {
        write(
                "proc/self/mountinfo",
                "30 20 0:1 / /cg rw - "
                        + (version == CgroupVersion.V2
                                ? "cgroup2 none rw"
                                : "cgroup none rw,cpu,cpuacct,memory,pids,blkio"));
        write("proc/self/cgroup", "1:cpu,cpuacct,memory,pids,blkio:/\n0::/");
        write("cg/pod/cgroup.procs", "0\n7");
        return CgroupReader.below(root);
    }

    private String vary(String template) {
        String lines = template.lines()
                .filter(line -> random.nextInt(8) > 0)
                .map(line -> line.matches("\\w+ #") && random.nextInt(8) == 0 ? "new_" + line + "\n" + line : line)
                .collect(Collectors.joining("\n"));
        return Pattern.compile("[#@]").matcher(lines).replaceAll(place -> {
            List<String> values = place.group().equals("#") ? COUNTS : LIMITS;
            return values.get(random.nextInt(values.size()));
        });
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void aCgroupsFiguresStayWithinTheirBounds(CgroupVersion version) throws IOException {
        CgroupReader reader = reader(version);
        for (int round = 0; round < ROUNDS; round++) {
            Map<String, String> files = new TreeMap<>(FILES);
            files.replaceAll((name, template) -> vary(template));
            for (Map.Entry<String, String> file : files.entrySet()) {
                write("cg/pod/" + file.getKey(), file.getValue());
            }

            CgroupStats stats = reader.stats(POD).orElseThrow();
            CgroupLimits limits = reader.limits(POD).orElseThrow();

            stats.memory().ifPresent(memory -> {
                assertThat(memory.workingSet()).as("%s", files).isLessThanOrEqualTo(memory.usage());
                reader.occupancy(POD)
                        .ifPresent(it ->
                                assertThat(it.workingSet()).as("%s", files).isEqualTo(memory.workingSet()));
            });
            stats.cpu().ifPresent(cpu -> assertThat(cpu.usage()).as("%s", files).isGreaterThanOrEqualTo(Duration.ZERO));
            assertThat(stats.totalIo().readBytes()).as("%s", files).isBetween(0L, 1L << 50);
            assertThat(limits.cpu().millis())
                    .as("%s", files)
                    .isLessThanOrEqualTo(limits.cpu().quotaMicros());
            assertThat(limits.memoryMax().orElse(0)).as("%s", files).isLessThan(1L << 62);
            assertThat(limits.io().keySet()).as("%s", files).isSubsetOf(DISK);
        }
    }

    @Test
    void figuresBelongToTheLastDiskNamedOnTheirLine() throws IOException {
        CgroupReader reader = reader(CgroupVersion.V2);
        write("cg/pod/io.stat", "7:7 7:6 8:0 rbytes=28672 wbytes=0 rios=22 wios=0 dbytes=0 dios=0\n7:3 7:2 ");

        assertThat(reader.io(POD)).containsExactly(Map.entry(DISK, new IoStats(28672, 0, 22, 0)));
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void aProcessIsFoundInItsCgroupWhateverTheirNames(CgroupVersion version) throws IOException {
        CgroupReader reader = reader(version);
        for (int round = 0; round < ROUNDS; round++) {
            String name = OddNames.next(random);
            CgroupPath place = POD.child(name);
            write("proc/7/cgroup", (version == CgroupVersion.V2 ? "0::" : "1:cpu,cpuacct,memory,pids,blkio:") + place);
            write(
                    "proc/7/status",
                    "Name:\t" + name.replace("\\", "\\\\")
                            + "\nState:\tS (sleeping)\nUid:\t1000\t0\t0\t0\nVmRSS:\t       4 kB\nThreads:\t3");

            assertThat(reader.cgroupOf(7)).hasValue(place);
            assertThat(reader.processReader().userOf(7)).as(name).hasValue(1000);
            assertThat(reader.processReader()
                            .summary(7)
                            .map(it -> it.state() + " " + it.threads() + " "
                                    + it.resident().value()))
                    .as(name)
                    .hasValue("S 3 4096");
        }
    }
}
