package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.systemd.Slices;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Tells systemd, on a thread of its own, what units hold and which are gone. Only a unit's latest request is carried
 * out, and one that fails is repeated until it succeeds or another takes its place.
 */
final class UnitQueue {
    /** What is asked of systemd. Calls block. */
    interface Manager {
        void set(CgroupPath unit, List<String> assignments, boolean isNew) throws IOException;

        void stop(CgroupPath unit) throws IOException;
    }

    /** No properties stand for a stop. */
    private record Request(CgroupPath unit, Map<String, String> properties) {}

    private record Failure(Request request, String message) {}

    private final Manager manager;
    private final Executor thread;
    private final Executor afterPause;
    private final Map<CgroupPath, Request> waiting = new LinkedHashMap<>();
    private final Map<CgroupPath, Map<String, String>> applied = new HashMap<>();
    private final Map<CgroupPath, Failure> failures = new HashMap<>();
    private final Set<CgroupPath> stopping = new HashSet<>();

    /** Units whose files systemd may have written since they were last compared. */
    private final Set<CgroupPath> touchedBySystemd = new HashSet<>();

    private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);
    private boolean retryPlanned;

    /** The first executor has one thread; the second runs a task once systemd has had time to recover. */
    UnitQueue(Manager manager, Executor thread, Executor afterPause) {
        this.manager = manager;
        this.thread = thread;
        this.afterPause = afterPause;
    }

    /** Properties that are left out keep the value that systemd has. */
    synchronized void set(CgroupPath unit, Map<String, String> properties) {
        if (waiting.containsKey(unit)
                || failures.containsKey(unit)
                || !applied.getOrDefault(unit, Map.of()).entrySet().containsAll(properties.entrySet())) {
            enqueue(new Request(unit, properties));
        }
    }

    /** For a cgroup that has been removed, with all below it. systemd removes an empty scope by itself. */
    synchronized void forget(CgroupPath path) {
        for (Set<CgroupPath> units : List.of(waiting.keySet(), applied.keySet(), failures.keySet(), touchedBySystemd)) {
            units.removeIf(unit -> unit.startsWith(path) && !stopping.contains(unit));
        }
        if (Slices.isSlice(path) && stopping.add(path)) {
            enqueue(new Request(path, Map.of()));
        }
    }

    private void enqueue(Request request) {
        if (!request.equals(waiting.put(request.unit(), request))) {
            last = CompletableFuture.runAsync(() -> execute(request), thread);
        }
    }

    private void execute(Request request) {
        CgroupPath unit = request.unit();
        Map<String, String> before;
        synchronized (this) {
            if (!request.equals(waiting.get(unit))) {
                return;
            }
            before = applied.getOrDefault(unit, Map.of());
        }
        List<String> changed = request.properties().entrySet().stream()
                .filter(property -> !before.entrySet().contains(property))
                .map(property -> property.getKey() + "=" + property.getValue())
                .toList();
        try {
            if (request.properties().isEmpty()) {
                manager.stop(unit);
            } else if (!changed.isEmpty()) {
                manager.set(unit, changed, before.isEmpty());
            }
            finish(request, Optional.empty());
        } catch (IOException | RuntimeException e) {
            finish(request, Optional.of(Objects.requireNonNullElse(e.getMessage(), e.toString())));
        }
    }

    private synchronized void finish(Request request, Optional<String> failure) {
        CgroupPath unit = request.unit();
        boolean isStop = request.properties().isEmpty();
        boolean stillWanted = isStop || (waiting.containsKey(unit) && !stopping.contains(unit));
        waiting.remove(unit, request);
        if (!stillWanted) {
            return;
        }
        if (!isStop) {
            touchedBySystemd.add(unit);
        }
        if (failure.isPresent()) {
            failures.put(unit, new Failure(request, failure.get()));
            planRetry();
            return;
        }
        failures.remove(unit);
        if (isStop) {
            stopping.remove(unit);
        } else {
            Map<String, String> all = new HashMap<>(applied.getOrDefault(unit, Map.of()));
            all.putAll(request.properties());
            applied.put(unit, all);
        }
    }

    private void planRetry() {
        if (!retryPlanned) {
            retryPlanned = true;
            afterPause.execute(this::retry);
        }
    }

    private synchronized void retry() {
        retryPlanned = false;
        List.copyOf(failures.values()).stream()
                .map(Failure::request)
                .filter(request -> !waiting.containsKey(request.unit()))
                .forEach(this::enqueue);
    }

    /** Whether a change of this unit's files since the last call may be systemd's answer to this queue. */
    synchronized boolean takeTouchedBySystemd(CgroupPath unit) {
        return touchedBySystemd.remove(unit) || waiting.containsKey(unit);
    }

    synchronized Optional<String> failure(CgroupPath unit) {
        return Optional.ofNullable(failures.get(unit)).map(Failure::message);
    }

    synchronized Set<CgroupPath> stopping() {
        return Set.copyOf(stopping);
    }

    /** Completes when all that has been asked so far has been tried. */
    synchronized CompletableFuture<Void> settled() {
        return last.copy();
    }
}
