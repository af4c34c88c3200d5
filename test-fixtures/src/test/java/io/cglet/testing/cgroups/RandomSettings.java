package io.cglet.testing.cgroups;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Random settings for a tree, awkward values included. */
final class RandomSettings {
    private static final long[] PERIODS = {1000, 20_000, 100_000, 100_000, 1_000_000};
    private static final long[] MILLICORES = {1000, 1001, 1500, 4000, 64_000};

    private final Random random;
    private final CgroupVersion version;
    private final List<BlockDevice> disks;

    RandomSettings(long seed, CgroupVersion version, List<BlockDevice> disks) {
        this.random = new Random(seed);
        this.version = version;
        this.disks = disks;
    }

    /** On v1 no child gets more CPU than an ancestor, since that kernel has no such state. */
    List<CgroupTarget> forTree(List<CgroupPath> parentsFirst) {
        Map<CgroupPath, Integer> ceilings = new HashMap<>();
        List<CgroupTarget> targets = new ArrayList<>();
        for (CgroupPath path : parentsFirst) {
            int ceiling = version == CgroupVersion.V1
                    ? ceilings.getOrDefault(path.parent(), MILLICORES.length)
                    : MILLICORES.length;
            CgroupSettings settings = allButQuota();
            if (random.nextInt(4) > 0) {
                int step = random.nextInt(ceiling);
                ceiling = step + 1;
                long quota = MILLICORES[step] * settings.cpuPeriodMicros() / 1000;
                settings = settings.withCpuQuotaMicros(Limit.of(quota))
                        .withCpuBurstMicros(oneOf(0, quota / 2, quota, 2 * quota));
            }
            ceilings.put(path, ceiling);
            targets.add(new CgroupTarget(path, settings));
        }
        return targets;
    }

    private CgroupSettings allButQuota() {
        Map<BlockDevice, IoLimit> io = new HashMap<>();
        for (BlockDevice disk : disks) {
            if (random.nextInt(3) == 0) {
                io.put(disk, new IoLimit(rate(), rate(), rate(), rate()));
            }
        }
        CgroupSettings settings = CgroupSettings.DEFAULTS
                .withCpuShares(
                        new CpuShares(random.nextInt(300_000) >> random.nextInt(18)),
                        WeightCurve.values()[random.nextInt(2)])
                .withCpuPeriodMicros(oneOf(PERIODS))
                .withMemoryMax(memory())
                .withSwapMax(random.nextBoolean() ? Limit.of(0) : memory())
                .withPidsMax(limit(0, 64, 4_194_304, 4_194_305))
                .withIoLimits(io);
        return version == CgroupVersion.V1
                ? settings
                : settings.withMemoryMin(new Bytes(oneOf(0, 100_000_000, Long.MAX_VALUE)))
                        .withMemoryHigh(memory())
                        .withOomGroup(random.nextBoolean());
    }

    private Limit memory() {
        return limit(
                64 << 20, 100_000_000, 1L << 40, 1_000_000_000_000_000_000L, Long.MAX_VALUE - 70_000, Long.MAX_VALUE);
    }

    private Limit rate() {
        return limit(2, 1 << 20, (1L << 32) + 5);
    }

    private Limit limit(long... values) {
        return random.nextInt(3) == 0 ? Limit.UNLIMITED : Limit.of(oneOf(values));
    }

    private long oneOf(long... values) {
        return values[random.nextInt(values.length)];
    }
}
