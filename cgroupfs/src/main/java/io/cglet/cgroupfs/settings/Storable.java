package io.cglet.cgroupfs.settings;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Limit;

/** Rounds and clamps settings to what the kernel stores, so that what is wanted can be compared with what is read. */
public final class Storable {
    public static final long MIN_QUOTA_MICROS = 1000;
    /** MAX_BW in kernel/sched/sched.h. It bounds the quota and the burst together. */
    public static final long MAX_QUOTA_MICROS = (1L << 44) - 1;
    /** PID_MAX_LIMIT: no machine has more tasks. */
    public static final long MAX_PIDS = 4_194_304;
    /** The kernel keeps operations per second in 32 bits, and this value means no limit. */
    public static final long UNLIMITED_IOPS = 0xFFFF_FFFFL;

    private Storable() {}

    public static Limit quotaMicros(CgroupSettings settings) {
        Limit quota = settings.cpuQuotaMicros();
        return quota.isUnlimited()
                ? quota
                : Limit.of(Math.max(MIN_QUOTA_MICROS, Math.min(MAX_QUOTA_MICROS, quota.orElse(0))));
    }

    public static long burstMicros(CgroupSettings settings) {
        long quota = quotaMicros(settings).orElse(0);
        return Math.min(settings.cpuBurstMicros(), Math.min(quota, MAX_QUOTA_MICROS - quota));
    }

    /** The largest count of whole pages, in bytes. It means no limit, and is what v1 shows for that. */
    public static long unlimitedBytes(Bytes pageSize) {
        return Long.MAX_VALUE / pageSize.value() * pageSize.value();
    }

    public static Limit memory(Limit bytes, Bytes pageSize) {
        long rounded = bytes.orElse(Long.MAX_VALUE) / pageSize.value() * pageSize.value();
        return rounded == unlimitedBytes(pageSize) ? Limit.UNLIMITED : Limit.of(rounded);
    }

    /** v1 limits memory and swap together. */
    public static Limit memoryAndSwap(CgroupSettings settings, Bytes pageSize) {
        long memory = memory(settings.memoryMax(), pageSize).orElse(Long.MAX_VALUE);
        long swap = settings.swapMax().orElse(Long.MAX_VALUE);
        return swap > Long.MAX_VALUE - memory ? Limit.UNLIMITED : memory(Limit.of(memory + swap), pageSize);
    }

    public static Limit pids(Limit tasks) {
        return tasks.orElse(0) > MAX_PIDS ? Limit.UNLIMITED : tasks;
    }

    public static Limit iops(Limit operations) {
        return operations.orElse(0) >= UNLIMITED_IOPS ? Limit.UNLIMITED : operations;
    }
}
