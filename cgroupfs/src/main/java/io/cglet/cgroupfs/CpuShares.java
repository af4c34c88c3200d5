package io.cglet.cgroupfs;

/** A claim on contended CPU time relative to sibling cgroups, on the v1 scale, where one core is 1024. */
public record CpuShares(long value) {
    private static final long LEAST = 2;
    private static final long MOST = 262_144;

    public static final CpuShares MIN = new CpuShares(LEAST);
    public static final CpuShares MAX = new CpuShares(MOST);
    public static final CpuShares DEFAULT = new CpuShares(1024);

    /** Clamps to 2-262144, as the kernel does. */
    public CpuShares {
        value = Math.max(LEAST, Math.min(MOST, value));
    }

    /** For thousandths of a core, rounded down. */
    public static CpuShares ofMillis(long millis) {
        return new CpuShares(Math.min(millis, MOST) * DEFAULT.value / 1000);
    }
}
