package io.cglet.cgroupfs;

/** How shares become a v2 weight. */
public enum WeightCurve {
    /** The kubelet's: one core's shares give 39. */
    LINEAR,
    /** That of opencontainers/cgroups from 0.0.3: one core's shares give the kernel's default of 100. */
    QUADRATIC;

    private static final int MAX_WEIGHT = 10_000;

    /** From 1 to 10000. */
    public int weight(CpuShares shares) {
        long least = CpuShares.MIN.value();
        long most = CpuShares.MAX.value();
        if (this == LINEAR || shares.value() == least || shares.value() == most) {
            return (int) (1 + (shares.value() - least) * (MAX_WEIGHT - 1) / (most - least));
        }
        // Whole and fractional parts apart, so that a power of two has an exact logarithm.
        int whole = Math.getExponent((double) shares.value());
        double log2 = whole + StrictMath.log(Math.scalb((double) shares.value(), -whole)) / StrictMath.log(2);
        return (int) Math.ceil(StrictMath.pow(10, (log2 * log2 + 125 * log2 - 126) / 612));
    }

    /** The fewest shares that have this weight on the linear curve. */
    public static CpuShares linearSharesOf(long weight) {
        long span = CpuShares.MAX.value() - CpuShares.MIN.value();
        return new CpuShares(CpuShares.MIN.value() - Math.floorDiv(-(weight - 1) * span, MAX_WEIGHT - 1));
    }
}
