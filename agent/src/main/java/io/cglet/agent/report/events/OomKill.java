package io.cglet.agent.report.events;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What is known of one kill by the kernel's OOM killer.
 *
 * @param run tells this run of the container from every other, in any boot
 * @param ordinal the kernel's count of kills in that run, this one included
 * @param wholeContainer whether the container's other processes died with the victim
 * @param boundary empty if neither the kernel's log nor its counters tell
 */
public record OomKill(
        String run, long ordinal, boolean wholeContainer, Optional<Victim> victim, Optional<Boundary> boundary) {

    /**
     * The process that the kernel chose.
     *
     * @param logEntry the boot, and the number of the entry in the kernel's log
     */
    public record Victim(int pid, String name, OptionalLong residentBytes, String logEntry) {}

    /** The limit that was hit. The machine has no cgroup and no limit in bytes. */
    public record Boundary(Scope scope, String cgroup, OptionalLong limitBytes) {}

    public enum Scope {
        CONTAINER,
        POD,
        /** A QoS tier, the root of all pods, or a cgroup above that. */
        TIER,
        MACHINE;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** As the annotations of a core/v1 Event. */
    void annotate(ObjectNode annotations) {
        annotations.put("cglet/oom-kill", wholeContainer ? "container" : "process");
        victim.ifPresent(it -> {
            annotations.put("cglet/oom-victim", it.name()).put("cglet/oom-pid", Integer.toString(it.pid()));
            it.residentBytes().ifPresent(bytes -> annotations.put("cglet/oom-resident-bytes", Long.toString(bytes)));
        });
        boundary.ifPresent(it -> {
            annotations.put("cglet/oom-scope", it.scope().toString());
            if (it.scope() != Scope.MACHINE) {
                annotations.put("cglet/oom-cgroup", it.cgroup());
            }
            it.limitBytes().ifPresent(bytes -> annotations.put("cglet/oom-limit-bytes", Long.toString(bytes)));
        });
    }
}
