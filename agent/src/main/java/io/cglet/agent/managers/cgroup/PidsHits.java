package io.cglet.agent.managers.cgroup;

import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.PidsStats;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Reports that a pod's fork was refused, and at whose limit. */
final class PidsHits {
    private record Reached(CgroupPath cgroup, Limit limit, long left) {}

    private final Dependencies deps;
    private final CgroupReader cgroups;
    private final Moment agentStartedAt;

    PidsHits(Dependencies deps, CgroupReader cgroups) {
        this.cgroups = cgroups;
        this.deps = deps;
        this.agentStartedAt = deps.now();
    }

    void report(PodEntry entry, UsageMeter meter, Moment now) throws IOException {
        CgroupPath pod = entry.cgroup();
        long hits = deps.cgroups().counters(pod).map(Counters::pidsLimitHits).orElse(0L);
        boolean adopted = entry.state().allocation().stream()
                .anyMatch(it -> it.startedAt().isBefore(agentStartedAt));
        if (meter.isNewPidsHit(hits, adopted, now)) {
            String where = reached(pod)
                    .map(it -> (it.cgroup().equals(pod)
                                    ? "the pod is at its limit of "
                                    : it.cgroup() + ", which the pod shares with others, is at its limit of ")
                            + it.limit() + " processes and threads")
                    .orElse("the pids limit of the pod or of a cgroup above it was reached");
            entry.warning("PidsLimitHit", "A fork was refused: " + where);
        }
    }

    /** Of the limits that have been reached, the one with least left now, and of equals the nearest. */
    private Optional<Reached> reached(CgroupPath pod) {
        List<Reached> found = new ArrayList<>();
        for (CgroupPath path = pod; !path.isRoot(); path = path.parent()) {
            Limit limit = cgroups.pidsMax(path);
            Optional<PidsStats> stats = cgroups.pids(path).filter(it -> it.hasReached(limit));
            if (stats.isPresent()) {
                found.add(new Reached(path, limit, stats.get().leftUnder(limit)));
            }
        }
        return found.stream().min(Comparator.comparingLong(Reached::left));
    }
}
