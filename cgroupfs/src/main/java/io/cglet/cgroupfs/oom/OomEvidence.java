package io.cglet.cgroupfs.oom;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** What a kernel can tell of an OOM kill beyond that there was one. Each answer is empty where it cannot. Thread-safe. */
public interface OomEvidence {
    /** Of a kernel that tells nothing. */
    OomEvidence NONE = new OomEvidence() {};

    /** The latest kills on the whole machine, oldest first. */
    default List<OomReport> reports() {
        return List.of();
    }

    /** Sets who hears of the latest kill whenever the log has a new one. It is called on any thread, and must not block. */
    default void onKill(Consumer<OomReport> listener) {}

    /**
     * How often this cgroup's own limit has called the OOM killer. v2 counts from the making of the cgroup. v1 counts
     * from the first call of this method, and includes the limits above.
     */
    default OptionalLong shortages(CgroupPath path) {
        return OptionalLong.empty();
    }

    /** Whether {@link #shortages} are those of v1. */
    default boolean shortagesAreInherited() {
        return false;
    }

    default Limit memoryLimit(CgroupPath path) {
        return Limit.UNLIMITED;
    }

    /** Whether a kill in this cgroup takes all its processes. */
    default boolean killsWholeGroup(CgroupPath path) {
        return false;
    }
}
