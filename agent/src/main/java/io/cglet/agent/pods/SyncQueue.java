package io.cglet.agent.pods;

import io.cglet.cgroupfs.time.Moment;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Which pods are due for a sync, and when the others will be. */
final class SyncQueue {
    private final Set<PodEntry> due = new LinkedHashSet<>();
    private final NavigableSet<PodEntry> sleeping = new TreeSet<>(Comparator.<PodEntry>comparingLong(
                    entry -> entry.wakeAt.orElseThrow().bootMillis())
            .thenComparingLong(entry -> entry.serial));

    void add(PodEntry entry) {
        due.add(entry);
    }

    /** In place of the time that it had. */
    void schedule(PodEntry entry, Optional<Moment> at) {
        if (entry.wakeAt.isPresent()) {
            sleeping.remove(entry);
        }
        entry.wakeAt = at;
        if (at.isPresent()) {
            sleeping.add(entry);
        }
    }

    void remove(PodEntry entry) {
        schedule(entry, Optional.empty());
        due.remove(entry);
    }

    boolean isDue(PodEntry entry) {
        return due.contains(entry);
    }

    /** Those that have waited longest, and no more than {@code most}. */
    List<PodEntry> takeDue(Moment now, int most) {
        while (!sleeping.isEmpty() && !now.isBefore(sleeping.first().wakeAt.orElseThrow())) {
            due.add(sleeping.first());
            schedule(sleeping.first(), Optional.empty());
        }
        List<PodEntry> taken = due.stream().limit(most).toList();
        taken.forEach(due::remove);
        return taken;
    }

    Optional<Moment> nextDue(Moment now) {
        if (!due.isEmpty()) {
            return Optional.of(now);
        }
        return sleeping.isEmpty() ? Optional.empty() : sleeping.first().wakeAt;
    }
}
