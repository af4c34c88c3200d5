package io.cglet.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.IoStats;
import io.cglet.cgroupfs.stats.MemoryEvents;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.PidsStats;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class CommandUsageTest {
    private static final long MI = 1 << 20;
    private static final BlockDevice DISK = new BlockDevice(254, 16);
    private static final CgroupSettings LIMITS = CgroupSettings.DEFAULTS
            .withCpuQuotaMicros(Limit.of(50_000))
            .withMemoryMax(Limit.of(64 * MI))
            .withPidsMax(Limit.of(8))
            .withIoLimits(Map.of(DISK, new IoLimit(Limit.UNLIMITED, Limit.of(MI), Limit.UNLIMITED, Limit.UNLIMITED)));

    private static List<String> lines(
            long throttled, long peakBytes, long memoryHits, long peakTasks, long writtenBytes, Counters counters) {
        Bytes none = Bytes.ZERO;
        IoStats io = new IoStats(0, writtenBytes, 0, 1);
        CgroupStats stats = new CgroupStats(
                Optional.of(new CpuStats(
                        Duration.ofSeconds(2), Duration.ZERO, Duration.ZERO, 40, throttled, Duration.ZERO)),
                Optional.of(new MemoryStats(
                        none,
                        none,
                        none,
                        none,
                        none,
                        none,
                        none,
                        none,
                        none,
                        Optional.of(new Bytes(peakBytes)),
                        0,
                        0,
                        0,
                        new MemoryEvents(0, memoryHits, 0, counters.oomKills()))),
                Optional.of(new PidsStats(0, OptionalLong.of(peakTasks), 0)),
                Map.of(DISK, io),
                io,
                Map.of());
        return new CommandUsage(LIMITS, Duration.ofSeconds(4), stats, counters, Map.of(DISK, "/dev/vdb"), 0).lines();
    }

    @Test
    void eachLimitThatWasHitIsNamed() {
        assertThat(lines(39, 64 * MI, 5, 8, 4 * MI, new Counters(1, 2)))
                .containsExactly(
                        "used in 4.00s: cpu 2.00s (500m on average), peak memory 64Mi, peak tasks 8, read 0, written 4Mi",
                        "hit the cpu limit of 500m: throttled in 39 of 40 periods",
                        "hit the memory limit of 64Mi: the kernel killed 1 process (OOMKilled)",
                        "hit the pids limit of 8: 2 forks refused",
                        "hit the IO limit wbps=1Mi of /dev/vdb: 1Mi a second on average");
    }

    @Test
    void aLimitThatWasNotReachedIsNotBlamed() {
        assertThat(lines(0, 20 * MI, 0, 3, MI, new Counters(0, 0)))
                .hasSize(2)
                .last()
                .asString()
                .startsWith("no limit was hit");
        assertThat(lines(0, 20 * MI, 5, 3, 0, new Counters(1, 1)).subList(1, 3))
                .containsExactly(
                        "a process was OOMKilled because the machine or another cgroup ran out of memory",
                        "hit the pids limit of another cgroup: 1 fork refused");
    }

    @Test
    void pageCacheAtTheLimitIsNoKill() {
        assertThat(lines(0, 64 * MI, 900, 1, 0, new Counters(0, 0)))
                .last()
                .asString()
                .endsWith("reclaimed memory, and killed nothing");
    }
}
