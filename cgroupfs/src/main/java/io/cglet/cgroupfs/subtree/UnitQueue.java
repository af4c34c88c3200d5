package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.systemd.Slices;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Tells systemd, on a thread of its own, what units hold and which are gone. Only a unit's latest wish is carried out. */
final class UnitQueue {
    /** What is asked of systemd. Calls block. */
    interface Manager {
        void set(CgroupPath unit, List<String> assignments, boolean isNew) throws IOException;

        void stop(CgroupPath unit) throws IOException;
    }

    /** No properties stand for a stop. */
    private record Wish(CgroupPath unit, Map<String, String> properties) {}

    private final Manager manager;
    private final Executor thread;
    private final Map<CgroupPath, Wish> waiting = new LinkedHashMap<>();
    private final Map<CgroupPath, Map<String, String>> told = new HashMap<>();
    private final Map<CgroupPath, String> failures = new HashMap<>();
    private final Set<CgroupPath> stopping = new HashSet<>();

    /** Units whose files systemd may have written since they were last looked at. */
    private final Set<CgroupPath> stirred = new HashSet<>();

    private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);

    /** The executor has one thread. */
    UnitQueue(Manager manager, Executor thread) {
        this.manager = manager;
        this.thread = thread;
    }

    /** Properties that are left out keep the value that systemd has. */
    synchronized void set(CgroupPath unit, Map<String, String> properties) {
        if (waiting.containsKey(unit)
                || !told.getOrDefault(unit, Map.of()).entrySet().containsAll(properties.entrySet())) {
            enqueue(new Wish(unit, properties));
        }
    }

    /** For a cgroup that has been removed, with all below it. systemd removes an empty scope by itself. */
    synchronized void forget(CgroupPath path) {
        for (Set<CgroupPath> units : List.of(waiting.keySet(), told.keySet(), failures.keySet(), stirred)) {
            units.removeIf(unit -> unit.startsWith(path) && !stopping.contains(unit));
        }
        if (Slices.isSlice(path) && stopping.add(path)) {
            enqueue(new Wish(path, Map.of()));
        }
    }

    private void enqueue(Wish wish) {
        if (!wish.equals(waiting.put(wish.unit(), wish))) {
            last = CompletableFuture.runAsync(() -> carryOut(wish), thread);
        }
    }

    private void carryOut(Wish wish) {
        CgroupPath unit = wish.unit();
        Map<String, String> before;
        synchronized (this) {
            if (!wish.equals(waiting.get(unit))) {
                return;
            }
            before = told.getOrDefault(unit, Map.of());
        }
        List<String> news = wish.properties().entrySet().stream()
                .filter(property -> !before.entrySet().contains(property))
                .map(property -> property.getKey() + "=" + property.getValue())
                .toList();
        try {
            if (wish.properties().isEmpty()) {
                manager.stop(unit);
            } else if (!news.isEmpty()) {
                manager.set(unit, news, before.isEmpty());
            }
            finish(wish, Optional.empty());
        } catch (IOException e) {
            finish(wish, Optional.of(String.valueOf(e.getMessage())));
        }
    }

    private synchronized void finish(Wish wish, Optional<String> failure) {
        CgroupPath unit = wish.unit();
        boolean stillWanted = waiting.containsKey(unit) && !stopping.contains(unit);
        waiting.remove(unit, wish);
        if (wish.properties().isEmpty()) {
            stopping.remove(unit);
        } else if (stillWanted) {
            stirred.add(unit);
            failures.compute(unit, (same, old) -> failure.orElse(null));
            if (failure.isEmpty()) {
                Map<String, String> all = new HashMap<>(told.getOrDefault(unit, Map.of()));
                all.putAll(wish.properties());
                told.put(unit, all);
            }
        }
    }

    /** Whether a change of this unit's files since the last call may be systemd's answer to this queue. */
    synchronized boolean takeStirred(CgroupPath unit) {
        return stirred.remove(unit) || waiting.containsKey(unit);
    }

    synchronized Optional<String> failure(CgroupPath unit) {
        return Optional.ofNullable(failures.get(unit));
    }

    synchronized Set<CgroupPath> stopping() {
        return Set.copyOf(stopping);
    }

    /** Completes when all that has been asked so far is done. */
    synchronized CompletableFuture<Void> settled() {
        return last.copy();
    }
}
