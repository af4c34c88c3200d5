package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.adjust.Activity;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Where the figures come from that adjustments follow. A failure to read one is an {@link UncheckedIOException}. */
public interface Meter {
    /** Whether the kernel has pressure stall information. */
    boolean reportsStalls();

    /** Whether the kernel has {@code memory.reclaim}. */
    boolean canReclaim();

    /** Since it was made, and empty if it is gone. Its throttling includes that of the cgroups {@code below}. */
    Optional<Activity> activity(CgroupPath cgroup, List<CgroupPath> below);

    /** What {@code cglet recommend} would say of the workloads of these pods. Blocks. */
    List<Recommendation> recommendations(Set<NamespacedName> pods) throws IOException;
}
