package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Limit;
import java.util.OptionalLong;

/**
 * The tasks of a cgroup and its descendants, threads included.
 *
 * @param peak the most that it has had; Linux reports it since 6.1
 * @param refusals forks refused, without those counted in descendants. On v1, before Linux 6.11 and under the mount
 *     option pids_localevents they count in the cgroup that forked, whoever's limit it was. Otherwise they count in the
 *     cgroup with the limit, whoever forked
 */
public record PidsStats(long current, OptionalLong peak, long refusals) {
    public boolean isNear(Limit limit) {
        return !limit.isUnlimited() && current * 10 >= limit.orElse(0) * 9;
    }

    /** Whether this limit can be the one that refused a fork, which no kernel says together with who forked. */
    public boolean hasReached(Limit limit) {
        return peak.isPresent() ? peak.getAsLong() >= limit.orElse(Long.MAX_VALUE) : isNear(limit);
    }

    public long leftUnder(Limit limit) {
        return limit.orElse(Long.MAX_VALUE) - current;
    }
}
