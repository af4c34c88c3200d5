package io.cglet.agent.pods;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;

/** What a function makes of each pod, worked out again only for those that may have changed. Oldest first. */
public final class PodIndex<T> {
    private final Function<PodEntry, Optional<T>> work;
    private final ObjIntConsumer<T> totals;
    private final BiConsumer<PodEntry, RuntimeException> failed;
    private final Set<PodEntry> stale = new HashSet<>();
    private final Map<PodEntry, T> values = new TreeMap<>(Comparator.comparingLong(entry -> entry.serial));

    /**
     * @param work empty for a pod that does not belong in it
     * @param totals hears of each value that comes, with 1, and that goes, with -1
     * @param failed hears of a pod for which the work threw; that pod keeps its last value
     */
    PodIndex(
            Function<PodEntry, Optional<T>> work,
            ObjIntConsumer<T> totals,
            BiConsumer<PodEntry, RuntimeException> failed) {
        this.failed = failed;
        this.work = work;
        this.totals = totals;
    }

    void touch(PodEntry entry) {
        stale.add(entry);
    }

    public void refresh() {
        for (PodEntry entry : stale) {
            Optional<T> next;
            try {
                next = work.apply(entry);
            } catch (RuntimeException e) {
                failed.accept(entry, e);
                continue;
            }
            Optional<T> last =
                    Optional.ofNullable(next.isPresent() ? values.put(entry, next.get()) : values.remove(entry));
            if (!next.equals(last)) {
                last.ifPresent(value -> totals.accept(value, -1));
                next.ifPresent(value -> totals.accept(value, 1));
            }
        }
        stale.clear();
    }

    public boolean isEmpty() {
        refresh();
        return values.isEmpty();
    }

    public List<T> values() {
        refresh();
        return List.copyOf(values.values());
    }
}
