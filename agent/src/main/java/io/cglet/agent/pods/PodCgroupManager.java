package io.cglet.agent.pods;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.OomTally;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.oom.Target;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Holds one pod's cgroups to its plan, and notices when its limits strike. */
final class PodCgroupManager {
    private final Dependencies deps;
    private final PidsHits pidsHits;

    PodCgroupManager(Dependencies deps) {
        this.deps = deps;
        this.pidsHits = new PidsHits(deps);
    }

    /** The pod's cgroup, and those of its running containers and of the one about to start. */
    Map<CgroupPath, PlannedCgroup> planned(PodEntry entry, String starting) {
        Map<CgroupPath, PlannedCgroup> planned = new LinkedHashMap<>();
        PodPlan plan = entry.placedPlan();
        planned.put(entry.cgroup, plan.cgroup());
        for (ContainerPlan container : plan.containers()) {
            if (container.name().equals(starting)
                    || entry.instance(container.name()).isPresent()) {
                Run run = entry.runs.get(container.name());
                PlannedCgroup cgroup = run != null && run.hasQuadraticWeight()
                        ? container.cgroup().withQuadraticWeight()
                        : container.cgroup();
                leaves(entry, container.name()).forEach(leaf -> planned.put(leaf, cgroup));
            }
        }
        return planned;
    }

    /** A cgroup that a runtime has removed is not made again. Under systemd, crun repeats the limits one level down. */
    private List<CgroupPath> leaves(PodEntry entry, String container) {
        CgroupPath leaf = entry.cgroupOf(container);
        if (deps.runtimes().imagesFor(entry.state.pod()).isEmpty()) {
            return List.of(leaf);
        }
        return (Slices.isScope(leaf) ? Stream.of(leaf, leaf.child("container")) : Stream.of(leaf))
                .filter(deps.cgroups()::exists)
                .toList();
    }

    /** Makes a container's cgroup, and says what is wrong if it or the pod's does not hold its limits. */
    Optional<String> prepare(PodEntry entry, String container, Moment now) {
        CgroupPath leaf = entry.cgroupOf(container);
        converge(entry, container, now);
        return Stream.of(entry.cgroup, leaf)
                .filter(path -> !entry.kept.isHeldBack(path))
                .flatMap(path -> entry.kept.trouble(path).stream())
                .findFirst();
    }

    /** Has the pod's next turn put right what a runtime wrote in its own way while it started a container. */
    void takeOver(PodEntry entry, String container, Moment now) {
        entry.kept.takeOver(entry.cgroupOf(container), now);
    }

    /** Moves a pod's running containers to the CPUs that are now theirs, and says what is wrong if one has not moved. */
    Optional<String> moveAside(PodEntry entry, Moment now) {
        if (!entry.state.hasInstances()) {
            return Optional.empty();
        }
        converge(entry, "", now);
        return entry.kept
                .cpusetTrouble()
                .map(trouble -> "pod " + entry.state.key() + " has not left its CPUs: " + trouble);
    }

    void keep(PodEntry entry, Moment now) throws IOException {
        if (!entry.kept.keeps(entry.cgroup) && !entry.state.hasInstances() && entry.sandbox.isEmpty()) {
            entry.kept.releaseAll();
            return;
        }
        boolean looked = converge(entry, "", now);
        if (entry.kept.takeCountersRose() || looked) {
            countLimitHits(entry, now);
        }
        if (looked && !entry.state.isPaused(now)) {
            recallStrays(entry);
            entry.runs.forEach((name, run) -> {
                if (entry.instance(name).flatMap(Instance::stop).isEmpty()) {
                    entry.kept.updateRuntime(entry.cgroupOf(name), run, now);
                }
            });
        }
    }

    private boolean converge(PodEntry entry, String starting, Moment now) {
        Optional<ManagedCgroups.Look> look =
                entry.kept.keep(planned(entry, starting), entry.subject(), entry.state.isPaused(now), now);
        boolean resized = noteActualResources(entry);
        List<String> written = look.map(ManagedCgroups.Look::intended).orElse(List.of());
        if (!written.isEmpty() && entry.state.hasInstances()) {
            deps.events().normal(entry.subject(), "Resized", "Changed " + String.join(", ", written));
        } else if (resized) {
            deps.events().normal(entry.subject(), "Resized", "Changed requests; no cgroup value depends on them");
        }
        return look.isPresent();
    }

    /** Says whether any container's resize has just been completed. */
    private static boolean noteActualResources(PodEntry entry) {
        boolean completed = false;
        for (Container spec : entry.state.pod().spec().allContainers()) {
            Optional<ResourceRequirements> actual = entry.instance(spec.name()).map(Instance::actual);
            CgroupPath path = entry.cgroupOf(spec.name());
            if (actual.isEmpty() || actual.get().equals(spec.resources()) || entry.kept.isDeferred(path)) {
                continue;
            }
            if (entry.kept.trouble(path).isEmpty()) {
                entry.updateInstance(spec.name(), it -> it.withActual(spec.resources()));
                completed = true;
            } else if (entry.kept.isHeldBack(path)) {
                entry.updateInstance(
                        spec.name(), it -> it.withActual(withMemoryLimitOf(it.actual(), spec.resources())));
            }
        }
        return completed;
    }

    private static ResourceRequirements withMemoryLimitOf(ResourceRequirements old, ResourceRequirements next) {
        Map<String, Quantity> limits = new TreeMap<>(next.limits());
        limits.compute(
                ResourceRequirements.MEMORY, (name, ignored) -> old.limits().get(name));
        return new ResourceRequirements(next.requests(), limits);
    }

    /** The kernel gives no event when a process is moved out of a cgroup. A failure is left to the pod's turn to report. */
    boolean mayHaveStrays(PodEntry entry) {
        try {
            for (Map.Entry<String, Run> running : entry.runs.entrySet()) {
                Run run = running.getValue();
                CgroupPath home = entry.cgroupOf(running.getKey());
                if (isAway(run.uncheckedPid(), home) && isAway(run.pid(), home)) {
                    return true;
                }
            }
            return false;
        } catch (IOException | UncheckedIOException e) {
            return true;
        }
    }

    private boolean isAway(OptionalInt pid, CgroupPath home) throws IOException {
        return pid.isPresent()
                && deps.cgroups()
                        .cgroupOf(pid.getAsInt())
                        .filter(path -> path.startsWith(home))
                        .isEmpty();
    }

    /** Puts back a main process that someone moved out of its cgroup. */
    private void recallStrays(PodEntry entry) throws IOException {
        for (Map.Entry<String, Run> running : entry.runs.entrySet()) {
            CgroupPath home = entry.cgroupOf(running.getKey());
            OptionalInt pid = running.getValue().pid();
            // On v1 a process that is exiting shows as being in the root.
            if (isAway(pid, home) && !running.getValue().isBeingKilled()) {
                Optional<CgroupPath> found = deps.cgroups().cgroupOf(pid.getAsInt());
                deps.cgroups().attach(home, pid.getAsInt());
                found.ifPresent(path -> deps.events()
                        .warning(
                                entry.subject(running.getKey()),
                                DriftReports.REASON,
                                "Its main process had been moved to " + path + "; put back in " + home));
            }
        }
    }

    /** Reports OOM kills and refused forks since the last call. */
    void countLimitHits(PodEntry entry, Moment now) throws IOException {
        for (String name : entry.runs.keySet()) {
            countOomKills(entry, name, 0, now);
        }
        pidsHits.report(entry, now);
    }

    /** For a run whose cgroup, with its count, the runtime has removed: the kernel's log and the runtime may know better. */
    void countLastKills(PodEntry entry, String name, Run.End end, Moment now) throws IOException {
        countOomKills(
                entry,
                name,
                Math.max(deps.kills().logged(PodReports.target(entry, name)), end.sawOomKill() ? 1 : 0),
                now);
    }

    private void countOomKills(PodEntry entry, String name, long atLeast, Moment now) throws IOException {
        Run run = Objects.requireNonNull(entry.runs.get(name));
        OomTally before = entry.instance(name).orElseThrow().oom();
        long kills = Math.max(atLeast, killsOfRun(entry, name));
        if (kills == 0) {
            return;
        }
        Target target = PodReports.target(entry, name);
        boolean whole = killsContainer(entry, name);
        if (kills > before.kills()) {
            OomTally.Reach reach = run.isBeingKilled() ? OomTally.Reach.MAIN_PROCESS : OomTally.Reach.WORKER;
            if (whole) {
                reach = OomTally.Reach.CONTAINER;
                deps.cgroups().kill(entry.cgroupOf(name)); // v1 has no group kill of its own
            }
            OomTally after = before.risenTo(kills, now, reach);
            entry.updateInstance(name, it -> it.withOom(after));
        }
        // The last agent may have saved the tally and died before it wrote the event, or the other way round.
        if (kills > before.kills() || deps.kills().isBehind(target.run())) {
            entry.meter.countOomKills(deps.kills().count(target, kills, whole));
        }
    }

    /** Call it before the run is an instance. */
    void noteKillsBeforeRun(PodEntry entry) {
        try {
            entry.killsBeforeOnlyRun = entry.state.hasInstances() ? Optional.empty() : oomKills(entry.cgroup);
        } catch (IOException e) {
            entry.killsBeforeOnlyRun = Optional.empty(); // the pod's turn reports a cgroup that cannot be read
        }
    }

    /** A runtime removes a container's cgroup as it ends. On v2 its kills stay in the pod's count. */
    private long killsOfRun(PodEntry entry, String name) throws IOException {
        Optional<Long> own = oomKills(entry.cgroupOf(name));
        if (own.isPresent() || entry.killsBeforeOnlyRun.isEmpty()) {
            return own.orElse(0L);
        }
        return oomKills(entry.cgroup).orElse(0L) - entry.killsBeforeOnlyRun.get();
    }

    private Optional<Long> oomKills(CgroupPath path) throws IOException {
        return deps.cgroups().counters(path).map(Counters::oomKills);
    }

    static boolean killsContainer(PodEntry entry, String name) {
        return entry.plan
                .container(name)
                .filter(ContainerPlan::oomKillsContainer)
                .isPresent();
    }
}
