package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Limit;
import java.util.OptionalLong;

/**
 * A cgroup's own CPU settings.
 *
 * @param weight its claim among its siblings: shares on v1, the weight on v2. Empty without the controller
 */
public record CpuLimits(OptionalLong weight, Limit quotaMicros, long periodMicros) {
    public static final CpuLimits NONE = new CpuLimits(OptionalLong.empty(), Limit.UNLIMITED, 100_000);

    /** The quota in thousandths of a core. */
    public Limit millis() {
        return quotaMicros.isUnlimited() ? quotaMicros : Limit.of(quotaMicros.orElse(0) * 1000 / periodMicros);
    }
}
