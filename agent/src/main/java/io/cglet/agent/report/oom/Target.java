package io.cglet.agent.report.oom;

import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.time.Moment;
import java.util.Collections;
import java.util.Optional;

/**
 * One run of a container, in which the kernel may kill.
 *
 * @param run tells it from every other run, in any boot
 * @param limit its own memory limit
 */
public record Target(
        Subject subject, String run, CgroupPath cgroup, CgroupPath pod, Optional<Moment> startedAt, Limit limit) {

    /**
     * Empty unless a path of the kernel's log lies in this cgroup. In a cgroup namespace the log's paths are longer at
     * the front, by this many names; the pod's UID in the path keeps another pod's from matching.
     */
    Optional<Integer> depthOfNamespace(CgroupPath logged) {
        int offset = Collections.indexOfSubList(logged.names(), cgroup.names());
        return offset < 0 ? Optional.empty() : Optional.of(offset);
    }

    OomKill.Scope scopeOf(CgroupPath limited) {
        if (limited.equals(pod)) {
            return OomKill.Scope.POD;
        }
        return limited.startsWith(pod) ? OomKill.Scope.CONTAINER : OomKill.Scope.TIER;
    }
}
