package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import java.math.BigInteger;
import java.util.Map;

/** CPU and memory, as requests or as limits. As in Kubernetes, zero means none. */
public record Amounts(long cpuMillis, long memoryBytes) {
    public static final Amounts NONE = new Amounts(0, 0);

    public static Amounts of(Map<String, Quantity> quantities) {
        Quantity cpu = quantities.getOrDefault(ResourceRequirements.CPU, Quantity.ZERO);
        Quantity memory = quantities.getOrDefault(ResourceRequirements.MEMORY, Quantity.ZERO);
        return new Amounts(cpu.millis(), memory.value());
    }

    /** Stops at the largest long, since a manifest may ask for that much. */
    public Amounts plus(Amounts other) {
        return new Amounts(sum(cpuMillis, other.cpuMillis), sum(memoryBytes, other.memoryBytes));
    }

    public static long sum(long a, long b) {
        return a > Long.MAX_VALUE - b ? Long.MAX_VALUE : a + b;
    }

    /** {@code value * numerator / denominator}, truncated, with no overflow on the way. */
    static long scale(long value, long numerator, long denominator) {
        return BigInteger.valueOf(value)
                .multiply(BigInteger.valueOf(numerator))
                .divide(BigInteger.valueOf(denominator))
                .min(BigInteger.valueOf(Long.MAX_VALUE))
                .longValue();
    }

    /** An amount in the unit of {@link PodPlan#requested}. */
    public static String format(String resource, long amount) {
        if (resource.equals(ResourceRequirements.CPU)) {
            return cpu(amount);
        }
        return resource.contains("/") ? Long.toString(amount) : memory(amount);
    }

    /** Such as {@code cpu=100m memory=64Mi}, without what is zero. */
    String describe() {
        return ((cpuMillis > 0 ? "cpu=" + cpu(cpuMillis) : "")
                        + (memoryBytes > 0 ? " memory=" + memory(memoryBytes) : ""))
                .strip();
    }

    /** That of cpu or of memory. */
    public long of(String resource) {
        return resource.equals(ResourceRequirements.CPU) ? cpuMillis : memoryBytes;
    }

    static String cpu(long millis) {
        return Quantity.ofMillis(millis).toString();
    }

    static String memory(long bytes) {
        return Quantity.ofBytes(bytes).toString();
    }
}
