package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.managers.cgroup.RuntimeCgroups.Phase;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps a few cgroups that belong together, such as a pod's and its containers', at their planned values. */
public final class ManagedCgroups {
    /** For what can change with no event. */
    public static final Duration POLL = Duration.ofSeconds(10);

    /** The safety net under the watches. It doubles for as long as nothing happens to a cgroup of cglet's own. */
    private static final Duration FIRST_SWEEP = Duration.ofMinutes(1);

    public static final Duration SWEEP = FIRST_SWEEP.multipliedBy(8);

    private static final Duration RETRY = Duration.ofSeconds(1);

    /**
     * What it works with.
     *
     * @param owner runs a task on the owner's thread, and has {@link #keep} called after it
     * @param slow for reclaiming memory
     */
    public record Context(Cgroups cgroups, EventLog events, Clock clock, Executor owner, Executor slow) {
        static Context of(Dependencies deps, Executor owner) {
            return new Context(deps.cgroups(), deps.events(), deps.clock(), owner, deps.slow());
        }
    }

    /**
     * What a check of the kernel's values found.
     *
     * @param drift values that someone else had changed, and that are now put back
     * @param intended values that were written because the plan had changed
     * @param failures those that are new
     */
    public record Result(List<String> drift, List<String> intended, List<String> failures) {
        void reportFailures(EventLog events, Subject subject) {
            failures.forEach(message -> events.warning(subject, "CannotEnforce", message));
        }
    }

    private final Context deps;
    private final Optional<Set<Setting>> only;
    private final DriftReports drift;
    private final Map<CgroupPath, Watch> watches = new HashMap<>();
    private final Set<CgroupSignal> signals = ConcurrentHashMap.newKeySet();
    private final Map<CgroupPath, CgroupSettings> asked = new HashMap<>();

    /** Cgroups that have not reached the values last asked of them, so that a write there is no repair. */
    private final Set<CgroupPath> underWay = new HashSet<>();

    private final Set<CgroupPath> reclaiming = new HashSet<>();
    private final Set<CgroupPath> heldBack = new HashSet<>();
    private final Map<CgroupPath, String> troubles = new TreeMap<>();
    private final RuntimeCgroups runtimeCgroups = new RuntimeCgroups();

    /** Those whose memory limit waits to rise until the runtime has answered. */
    private final Set<CgroupPath> deferred = new HashSet<>();

    private Optional<String> cpusetTrouble = Optional.empty();
    private Optional<Moment> nextCheck = Optional.empty();
    private Duration sweep = FIRST_SWEEP;

    /** For another owner's cgroups, {@code only} names the settings to keep; see {@link CgroupTarget}. */
    public ManagedCgroups(Context deps, Optional<Set<Setting>> only) {
        this.deps = deps;
        this.only = only;
        this.drift = new DriftReports(deps.events());
    }

    /** Takes it that an earlier agent left these values, so that any other is drift. */
    void assume(Map<CgroupPath, PlannedCgroup> planned, Moment now) {
        planned.forEach((path, cgroup) -> asked.put(path, cgroup.settings()));
        checkBy(now);
    }

    /** Whether {@link #keep} has work even if the plan is as before. */
    boolean isCheckDue(Moment now) {
        return signals.contains(CgroupSignal.SETTINGS_WRITTEN)
                || nextCheck.filter(at -> !now.isBefore(at)).isPresent();
    }

    /** Writes what differs, if the plan changed or a check is due. While paused, only what the plan changed. */
    public Optional<Result> keep(
            Map<CgroupPath, PlannedCgroup> parentsFirst, Subject subject, boolean paused, Moment now) {
        if (signals.remove(CgroupSignal.SETTINGS_WRITTEN)) {
            checkBy(drift.nextRepairAt(now));
        }
        // A cgroup that could not be made is never removed either, and would otherwise pass for done next time.
        asked.keySet().stream()
                .filter(path -> !parentsFirst.containsKey(path))
                .toList()
                .forEach(this::release);
        deferred.clear();
        List<CgroupTarget> targets = new ArrayList<>();
        Set<CgroupPath> unreported = new HashSet<>();
        parentsFirst.forEach((path, planned) -> {
            CgroupSettings next = runtimeCgroups.bounded(path, planned.settings());
            if (!next.equals(planned.settings())) {
                deferred.add(path);
            }
            CgroupSettings before = asked.put(path, next);
            if (!next.equals(before)) {
                underWay.add(path);
                checkBy(now);
            }
            Phase phase = runtimeCgroups.phase(path);
            if (phase == Phase.STARTING || (phase == Phase.WRITTEN && !isResize(before, next))) {
                unreported.add(path);
            }
            if (underWay.contains(path) || phase == Phase.WRITTEN || (phase == Phase.KEPT && !paused)) {
                targets.add(new CgroupTarget(path, next, only));
            }
        });
        if (nextCheck.filter(at -> !now.isBefore(at)).isEmpty()) {
            return Optional.empty();
        }
        Convergence result = deps.cgroups().converge(targets);
        runtimeCgroups.noteConverged();
        Result outcome = classify(result, unreported);
        noteTroubles(result, parentsFirst, subject, outcome.failures());
        underWay.retainAll(troubles.keySet());
        boolean watched = watch(parentsFirst.keySet(), result.created());
        nextCheck = Optional.of(troubles.isEmpty() && watched ? nextRoutineCheck(now) : now.plus(RETRY));
        if (!outcome.drift().isEmpty()) {
            checkBy(now.plus(FIRST_SWEEP));
            drift.repaired(subject, outcome.drift(), now);
        }
        return Optional.of(outcome);
    }

    /** To follow the runtime's curve of weights is none. */
    private static boolean isResize(@Nullable CgroupSettings before, CgroupSettings next) {
        return before != null
                && !before.withCpuShares(before.cpuShares(), next.weightCurve()).equals(next);
    }

    /** The kernel itself rewrites a cpuset when a CPU goes offline, and drops the limits of a disk that is detached. */
    private Moment nextRoutineCheck(Moment now) {
        boolean changesUnseen = asked.values().stream()
                .anyMatch(it -> !it.ioLimits().isEmpty() || !it.cpuset().equals(Cpuset.INHERITED));
        Moment latest = now.plus(changesUnseen ? POLL : sweep);
        sweep = only.isEmpty() && sweep.compareTo(SWEEP) < 0 ? sweep.multipliedBy(2) : sweep;
        // On the same beat as other pods, which spares the loop a waking for each.
        return latest.plus(Duration.ofMillis(-Math.floorMod(latest.bootMillis(), POLL.toMillis())));
    }

    /** Has the next check put right what the runtime wrote, now that it is done. */
    void takeOver(CgroupPath leaf, Moment now) {
        runtimeCgroups.noteWritten(leaf);
        underWay.add(leaf);
        checkBy(now);
    }

    RuntimeCgroups runtimeCgroups() {
        return runtimeCgroups;
    }

    /** The values that a cgroup and those below it were last seen to hold, if they are the planned ones. */
    Optional<CgroupSettings> held(CgroupPath cgroup) {
        return Optional.ofNullable(asked.get(cgroup))
                .filter(any -> troubles.keySet().stream().noneMatch(path -> path.startsWith(cgroup)));
    }

    long driftRepairs() {
        return drift.total();
    }

    private Result classify(Convergence result, Set<CgroupPath> unreported) {
        Result outcome = new Result(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (CgroupPath created : result.created()) {
            if (watches.containsKey(created)
                    && runtimeCgroups.container(created).isEmpty()) {
                outcome.drift().add("The cgroup of " + label(created) + " had been removed; made it again");
            }
        }
        for (Convergence.Change change : result.changes()) {
            CgroupPath path = change.path();
            // The shared CPUs change for every pod whenever one is pinned, which is no news about any of them.
            if (result.created().contains(path)
                    || unreported.contains(path)
                    || (change.setting() == Setting.CPUSET && underWay.contains(path))) {
                continue;
            }
            String file = change.file() + " of " + label(path);
            String from = quote(change.from());
            String to = quote(change.to());
            if (underWay.contains(path)) {
                outcome.intended().add(file + " from " + from + " to " + to);
            } else {
                outcome.drift().add(file + " had been changed to " + from + "; put back " + to);
            }
        }
        return outcome;
    }

    private static String quote(String value) {
        return "\"" + value.replace("\n", "; ") + "\"";
    }

    private String label(CgroupPath path) {
        if (CgroupLayout.isPod(path)) {
            return "the pod";
        }
        Optional<String> container = runtimeCgroups.container(path);
        if (container.isPresent()) {
            return "container " + container.get();
        }
        return CgroupLayout.isPod(path.parent()) ? "container " + CgroupLayout.ownName(path) : path.toString();
    }

    private void noteTroubles(
            Convergence result, Map<CgroupPath, PlannedCgroup> planned, Subject subject, List<String> newFailures) {
        Map<CgroupPath, String> before = Map.copyOf(troubles);
        Set<CgroupPath> heldBefore = Set.copyOf(heldBack);
        troubles.clear();
        heldBack.clear();
        cpusetTrouble = result.failures().stream()
                .filter(failure -> failure.setting().orElse(Setting.CPUSET) == Setting.CPUSET)
                .map(Convergence.Failure::message)
                .findFirst();
        for (Convergence.Failure failure : result.failures()) {
            CgroupPath path = failure.path();
            if (runtimeCgroups.container(path).isPresent()
                    && (result.created().contains(path) || !deps.cgroups().exists(path))) {
                continue; // its container has just ended
            }
            Map<Setting, String> reasons =
                    planned.containsKey(path) ? planned.get(path).reasons() : Map.of();
            String field = failure.setting()
                    .map(reasons::get)
                    .map(it -> " (" + it + ")")
                    .orElse("");
            String message = "cannot limit " + label(path) + field + ": " + failure.message();
            if (troubles.putIfAbsent(path, message) == null && !message.equals(before.get(path))) {
                newFailures.add(message);
            }
        }
        for (Convergence.HeldBack held : result.heldBack()) {
            String message =
                    label(held.path()) + " uses " + mebibytes(held.usage()) + ", more than its memory limit of "
                            + mebibytes(held.wanted()) + "; the limit waits until that can be reclaimed or is freed";
            heldBack.add(held.path());
            troubles.putIfAbsent(held.path(), message);
            Runnable warn = () -> deps.events().warning(subject, "MemoryLimitWaiting", message);
            reclaim(held, heldBefore.contains(held.path()) ? () -> {} : warn);
        }
    }

    private static String mebibytes(Bytes bytes) {
        return bytes.value() < 1 << 20 ? bytes.value() + " bytes" : (bytes.value() >> 20) + "Mi";
    }

    private void reclaim(Convergence.HeldBack held, Runnable ifNotEnough) {
        if (!reclaiming.add(held.path())) {
            return;
        }
        Consumer<Boolean> done = fits -> {
            reclaiming.remove(held.path());
            if (fits) {
                checkBy(deps.clock().now());
            } else if (heldBack.contains(held.path())) {
                ifNotEnough.run();
            }
        };
        CompletableFuture<Boolean> work =
                Futures.submit(deps.slow(), () -> deps.cgroups().reclaimTo(held.path(), held.wanted()));
        Futures.whenDone(work, deps.owner(), done, failure -> done.accept(false));
    }

    /** False if some cgroup has to be polled, as when the user's inotify watches have run out. */
    private boolean watch(Set<CgroupPath> paths, List<CgroupPath> created) {
        created.forEach(this::unwatch);
        boolean all = true;
        for (CgroupPath path : paths) {
            try {
                if (!watches.containsKey(path)) {
                    watches.put(path, deps.cgroups().watch(path, this::signal));
                }
            } catch (KernelException e) {
                all = false;
            }
        }
        return all;
    }

    /** On the watcher's thread. A storm of signals is one task on the loop. */
    void signal(CgroupSignal signal) {
        if (signals.add(signal)) {
            deps.owner().execute(() -> {});
        }
    }

    boolean takeCountersRose() {
        return signals.remove(CgroupSignal.COUNTERS_ROSE);
    }

    /** For a cgroup that is about to be removed. */
    void release(CgroupPath path) {
        unwatch(path);
        runtimeCgroups.remove(path);
        asked.remove(path);
        underWay.remove(path);
        heldBack.remove(path);
        troubles.remove(path);
    }

    public void releaseAll() {
        List.copyOf(asked.keySet()).forEach(this::release);
        nextCheck = Optional.empty();
    }

    private void unwatch(CgroupPath path) {
        Optional.ofNullable(watches.remove(path)).ifPresent(Watch::close);
    }

    void checkBy(Moment at) {
        sweep = FIRST_SWEEP;
        nextCheck = Optional.of(Moment.earlier(at, nextCheck.orElse(at)));
    }

    Optional<Moment> nextCheck() {
        return nextCheck;
    }

    boolean keeps(CgroupPath path) {
        return asked.containsKey(path);
    }

    /** Whether every value that was asked for has been written. */
    boolean isSettled() {
        return underWay.isEmpty() && deferred.isEmpty();
    }

    boolean isDeferred(CgroupPath path) {
        return deferred.contains(path);
    }

    boolean isHeldBack(CgroupPath path) {
        return heldBack.contains(path);
    }

    /** Why this cgroup does not hold its planned values, if it does not. */
    Optional<String> trouble(CgroupPath path) {
        return Optional.ofNullable(troubles.get(path));
    }

    /** A limit that waits for memory to be freed is no failure. */
    Optional<String> failureOf(CgroupPath path) {
        return trouble(path).filter(any -> !isHeldBack(path));
    }

    Optional<String> cpusetTrouble() {
        return cpusetTrouble;
    }

    /** The trouble that matters most: a failure before a wait, and a container's before its pod's. */
    public Optional<StatusReason> worstTrouble() {
        return troubles.entrySet().stream()
                .max(Comparator.<Map.Entry<CgroupPath, String>, Boolean>comparing(it -> !isHeldBack(it.getKey()))
                        .thenComparing(Map.Entry::getKey))
                .map(it -> new StatusReason(isHeldBack(it.getKey()) ? "MemoryInUse" : "Error", it.getValue()));
    }
}
