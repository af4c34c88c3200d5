package io.cglet.cgroupfs.settings;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The way back from control files to settings, for all but huge pages and cpusets. */
public final class FileTexts {
    private final Map<String, String> texts = new HashMap<>();
    private final Bytes pageSize;

    private FileTexts(CgroupVersion version, Map<String, String> files, Bytes pageSize) {
        this.pageSize = pageSize;
        version.render(CgroupSettings.DEFAULTS, pageSize).forEach(usual -> texts.put(usual.file(), usual.text()));
        texts.putAll(files);
    }

    public static CgroupSettings parse(CgroupVersion version, Map<String, String> files, Bytes pageSize) {
        FileTexts texts = new FileTexts(version, files, pageSize);
        return (version == CgroupVersion.V1 ? texts.v1() : texts.v2()).withPidsMax(texts.limit(ControlFiles.PIDS_MAX));
    }

    private CgroupSettings v2() {
        String[] quota = text(ControlFiles.V2_QUOTA).split(" ", -1);
        Map<BlockDevice, IoLimit> io = new HashMap<>();
        byDisk(ControlFiles.V2_IO_MAX).forEach((disk, line) -> {
            List<Limit> rates = Stream.of(line.split(" ", -1))
                    .map(pair -> rateIn(pair.substring(pair.indexOf('=') + 1)))
                    .toList();
            io.put(disk, new IoLimit(rates.get(0), rates.get(1), rates.get(2), rates.get(3)));
        });
        return CgroupSettings.DEFAULTS
                .withCpuShares(WeightCurve.linearSharesOf(number(ControlFiles.V2_WEIGHT)), WeightCurve.LINEAR)
                .withCpuQuotaMicros(limitIn(quota[0]))
                .withCpuPeriodMicros(Long.parseLong(quota[1]))
                .withCpuBurstMicros(number(ControlFiles.V2_BURST))
                .withMemoryMax(limit(ControlFiles.V2_MEMORY_MAX))
                .withMemoryMin(new Bytes(number(ControlFiles.V2_MEMORY_MIN)))
                .withMemoryLow(new Bytes(number(ControlFiles.V2_MEMORY_LOW)))
                .withMemoryHigh(limit(ControlFiles.V2_MEMORY_HIGH))
                .withSwapMax(limit(ControlFiles.V2_SWAP_MAX))
                .withOomGroup(number(ControlFiles.V2_OOM_GROUP) != 0)
                .withIoLimits(io);
    }

    private CgroupSettings v1() {
        Limit memory = Storable.memory(limit(ControlFiles.V1_MEMORY_MAX), pageSize);
        Limit both = Storable.memory(limit(ControlFiles.V1_MEMORY_AND_SWAP_MAX), pageSize);
        List<Map<BlockDevice, String>> rates = Stream.of(
                        ControlFiles.V1_READ_BPS,
                        ControlFiles.V1_WRITE_BPS,
                        ControlFiles.V1_READ_IOPS,
                        ControlFiles.V1_WRITE_IOPS)
                .map(this::byDisk)
                .toList();
        Map<BlockDevice, IoLimit> io = new HashMap<>();
        rates.stream().flatMap(file -> file.keySet().stream()).forEach(disk -> {
            List<Limit> own = rates.stream()
                    .map(file -> rateIn(file.getOrDefault(disk, "max")))
                    .toList();
            io.put(disk, new IoLimit(own.get(0), own.get(1), own.get(2), own.get(3)));
        });
        return CgroupSettings.DEFAULTS
                .withCpuShares(new CpuShares(number(ControlFiles.V1_SHARES)), WeightCurve.LINEAR)
                .withCpuQuotaMicros(limit(ControlFiles.V1_QUOTA))
                .withCpuPeriodMicros(number(ControlFiles.V1_PERIOD))
                .withCpuBurstMicros(number(ControlFiles.V1_BURST))
                .withMemoryMax(memory)
                .withSwapMax(both.isUnlimited() ? both : Limit.of(Math.max(0, both.orElse(0) - memory.orElse(0))))
                .withIoLimits(io);
    }

    private String text(String file) {
        return Objects.requireNonNull(texts.get(file), file);
    }

    private Limit limit(String file) {
        return limitIn(text(file));
    }

    private long number(String file) {
        return limit(file).orElse(Long.MAX_VALUE);
    }

    /** The kernel has unsigned numbers, of which those that a long cannot hold are as good as no limit. */
    private static Limit limitIn(String text) {
        long number = text.equals("max") || text.equals("-1") ? -1 : Long.parseUnsignedLong(text);
        return number < 0 ? Limit.UNLIMITED : Limit.of(number);
    }

    /** v1 takes a rate of 1 too. */
    private static Limit rateIn(String text) {
        return limitIn(text).orElse(IoLimit.MIN_RATE) < IoLimit.MIN_RATE ? Limit.of(IoLimit.MIN_RATE) : limitIn(text);
    }

    private Map<BlockDevice, String> byDisk(String file) {
        return text(file)
                .lines()
                .map(line -> line.split(" ", 2))
                .collect(Collectors.toMap(it -> BlockDevice.parse(it[0]), it -> it[1]));
    }
}
