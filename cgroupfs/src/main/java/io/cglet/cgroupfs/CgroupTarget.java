package io.cglet.cgroupfs;

import java.util.Optional;
import java.util.Set;

/**
 * A cgroup, and what it should hold.
 *
 * @param only for another owner's cgroup, the settings that are cglet's to write. Such a cgroup is never made, gets no
 *     controller enabled, and may be absent
 */
public record CgroupTarget(CgroupPath path, CgroupSettings settings, Optional<Set<Setting>> only) {
    /** One of cglet's own, which should exist. */
    public CgroupTarget(CgroupPath path, CgroupSettings settings) {
        this(path, settings, Optional.empty());
    }

    public boolean owns(Setting setting) {
        return only.map(settings -> settings.contains(setting)).orElse(true);
    }
}
