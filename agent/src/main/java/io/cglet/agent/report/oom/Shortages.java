package io.cglet.agent.report.oom;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Tells whose limit was hit without the kernel's log, from the cgroups' counts of shortages. For one thread. */
final class Shortages {
    /** One shortage of a tier can kill in several pods, which are looked at one after another. */
    private static final Duration SHARED_FOR = Duration.ofSeconds(1);

    private static final int KEPT = 8192;

    /** A count, and when it was last found to have risen. */
    private record Seen(long count, Optional<Moment> roseAt) {}

    private final OomEvidence evidence;
    private final CgroupPath top;
    private final Map<CgroupPath, Seen> seen = new LinkedHashMap<>();

    /** On v1, where counting takes a subscription, nothing above {@code top} is counted. */
    Shortages(OomEvidence evidence, CgroupPath top) {
        this.evidence = evidence;
        this.top = top;
    }

    /** Notes the counts that a later kill in this run is to be held against. */
    void begin(Target target) {
        seen.remove(target.cgroup());
        for (CgroupPath path : lineage(target)) {
            OptionalLong count = evidence.shortages(path);
            // A rise that a kill elsewhere has yet to account for is left for that kill.
            if (count.isPresent()
                    && (!seen.containsKey(path)
                            || count.getAsLong() < seen.get(path).count())) {
                remember(path, new Seen(count.getAsLong(), Optional.empty()));
            }
        }
    }

    /** The cgroup whose limit was hit since the last call, the root for the machine, or empty if the counts do not tell. */
    Optional<CgroupPath> culprit(Target target, Moment now) {
        List<CgroupPath> risen = new ArrayList<>();
        List<CgroupPath> lately = new ArrayList<>();
        boolean complete = true;
        for (CgroupPath path : lineage(target)) {
            OptionalLong count = evidence.shortages(path);
            Seen before = seen.get(path);
            if (count.isEmpty() || before == null) {
                complete = false;
                count.ifPresent(it -> remember(path, new Seen(it, Optional.empty())));
            } else if (count.getAsLong() > before.count()) {
                risen.add(path);
                remember(path, new Seen(count.getAsLong(), Optional.of(now)));
            } else if (before.roseAt()
                    .filter(at -> now.isBefore(at.plus(SHARED_FOR)))
                    .isPresent()) {
                lately.add(path);
            }
        }
        if (risen.isEmpty() && lately.isEmpty()) {
            return complete ? Optional.of(CgroupPath.ROOT) : Optional.empty();
        }
        if (!evidence.shortagesAreInherited()) {
            return Optional.of(risen.isEmpty() ? lately.get(0) : risen.get(0));
        }
        // The shortage is that of the highest cgroup to have heard of it, with none below it left out.
        List<CgroupPath> heard = lineage(target).stream()
                .takeWhile(path -> risen.contains(path) || lately.contains(path))
                .toList();
        if (heard.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(heard.get(heard.size() - 1))
                .filter(path -> !evidence.memoryLimit(path).isUnlimited());
    }

    /** For the kills of a run that nobody watched: v2's counts tell if only one cgroup ever ran short, or none. */
    Optional<CgroupPath> culpritInHindsight(Target target) {
        if (evidence.shortagesAreInherited()) {
            return Optional.empty();
        }
        List<CgroupPath> ever = new ArrayList<>();
        for (CgroupPath path : lineage(target)) {
            OptionalLong count = evidence.shortages(path);
            if (count.isEmpty()) {
                return Optional.empty();
            }
            if (count.getAsLong() > 0) {
                ever.add(path);
            }
        }
        // A tier is older than the run, so its count may be from long ago.
        return ever.isEmpty()
                ? Optional.of(CgroupPath.ROOT)
                : Optional.of(ever.get(0))
                        .filter(path ->
                                path.equals(target.cgroup()) || (ever.size() == 1 && path.equals(target.pod())));
    }

    /** From the container upward. */
    private List<CgroupPath> lineage(Target target) {
        return Stream.iterate(
                        target.cgroup(),
                        path -> !path.isRoot() && (!evidence.shortagesAreInherited() || path.startsWith(top)),
                        CgroupPath::parent)
                .toList();
    }

    private void remember(CgroupPath path, Seen value) {
        seen.remove(path);
        seen.put(path, value);
        if (seen.size() > KEPT) {
            seen.remove(seen.keySet().iterator().next());
        }
    }
}
