package io.cglet.cgroupfs;

import java.util.List;

/** Bytes and operations per second, read and written, on one disk. */
public record IoLimit(Limit rbps, Limit wbps, Limit riops, Limit wiops) {
    /** v2 refuses 0 and 1, and v1 takes 0 to mean no limit. */
    public static final long MIN_RATE = 2;

    public static final IoLimit UNLIMITED =
            new IoLimit(Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED, Limit.UNLIMITED);

    public IoLimit {
        for (Limit rate : List.of(rbps, wbps, riops, wiops)) {
            if (rate.orElse(MIN_RATE) < MIN_RATE) {
                throw new IllegalArgumentException("an IO limit must be at least " + MIN_RATE + ", not " + rate);
            }
        }
    }
}
