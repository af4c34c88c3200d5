package io.cglet.agent.managers.cgroup;

import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.OomTally;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.agent.report.oom.Target;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Counts the OOM kills in one pod's containers, and records each. */
final class OomCounter {
    private final Cgroups cgroups;
    private final PodStore store;
    private final OomRecorder kills;
    private final PodEntry entry;

    /** The pod's count before its latest run began, unless another container was running then. */
    private Optional<Long> killsBeforeOnlyRun = Optional.empty();

    private long total;

    OomCounter(Cgroups cgroups, PodStore store, OomRecorder kills, PodEntry entry) {
        this.cgroups = cgroups;
        this.store = store;
        this.kills = kills;
        this.entry = entry;
    }

    /** Under this agent. */
    long total() {
        return total;
    }

    void starting(String name) {
        boolean alone = entry.state().containers().keySet().stream()
                .allMatch(other -> other.equals(name) || entry.instance(other).isEmpty());
        killsBeforeOnlyRun = alone ? killsOrNone(entry.cgroup()) : Optional.empty();
        kills.begin(target(name), 0);
    }

    /** For a run whose cgroup has only now got its name. */
    void named(String name) {
        kills.begin(target(name), 0);
    }

    void adopted(String name) {
        kills.begin(target(name), killsOrNone(entry.cgroupOf(name)).orElse(0L));
    }

    /** For an agent that died between saving how a run ended and writing the event of its kill. */
    void recordLastKills() {
        entry.state()
                .containers()
                .forEach((name, container) -> Stream.of(container.exitBefore(), container.lastExit())
                        .flatMap(Optional::stream)
                        .filter(exit -> exit.reason().equals(Exit.OOM_KILLED))
                        .forEach(exit -> {
                            Target target = target(name, exit.attempt(), exit.startedAt());
                            if (kills.recorded(target.run()) == 0) {
                                kills.addUntraced(target, killsContainer(name), exit.finishedAt());
                            }
                        }));
    }

    /** For a run whose cgroup, with its count, the runtime has removed: the kernel's log and the runtime may know better. */
    void countLast(String name, Run.End end, Moment now) throws IOException {
        count(name, Math.max(kills.logged(target(name)), end.sawOomKill() ? 1 : 0), now);
    }

    void count(String name, long atLeast, Moment now) throws IOException {
        OomTally before = entry.instance(name).orElseThrow().oom();
        long count = Math.max(atLeast, killsOfRun(name));
        if (count == 0) {
            return;
        }
        Target target = target(name);
        boolean whole = killsContainer(name);
        if (count > before.kills()) {
            Run run = Objects.requireNonNull(entry.runs().get(name));
            OomTally.Reach reach = run.isBeingKilled() ? OomTally.Reach.MAIN_PROCESS : OomTally.Reach.WORKER;
            if (whole) {
                reach = OomTally.Reach.CONTAINER;
                cgroups.kill(entry.cgroupOf(name)); // v1 has no group kill of its own
            }
            OomTally after = before.risenTo(count, now, reach);
            store.updateInstance(entry, name, it -> it.withOom(after));
        }
        // The last agent may have saved the tally and died before it wrote the event, or the other way round.
        if (count > before.kills() || kills.isBehind(target.run())) {
            total += kills.count(target, count, whole);
        }
    }

    /** A runtime removes a container's cgroup as it ends. On v2 its kills stay in the pod's count. */
    private long killsOfRun(String name) throws IOException {
        Optional<Long> own = killsIn(entry.cgroupOf(name));
        if (own.isPresent() || killsBeforeOnlyRun.isEmpty()) {
            return own.orElse(0L);
        }
        return killsIn(entry.cgroup()).orElse(0L) - killsBeforeOnlyRun.get();
    }

    private Optional<Long> killsIn(CgroupPath path) throws IOException {
        return cgroups.counters(path).map(Counters::oomKills);
    }

    private Optional<Long> killsOrNone(CgroupPath path) {
        try {
            return killsIn(path);
        } catch (IOException e) {
            return Optional.empty(); // the pod's sync reports a cgroup that cannot be read
        }
    }

    private boolean killsContainer(String name) {
        return entry.plan().container(name).stream().anyMatch(ContainerPlan::oomKillsContainer);
    }

    private Target target(String name) {
        Instance instance = entry.instance(name).orElseThrow();
        return target(name, instance.attempt(), instance.startedAt());
    }

    /** A power cut can take back the count of attempts, so the time of the start is part of a run's name. */
    private Target target(String name, int attempt, Moment startedAt) {
        String run = entry.uid() + "/" + name + "/" + attempt + "/" + startedAt.epochMillis();
        Optional<ContainerPlan> plan = entry.cgroups().plan().container(name);
        Limit limit = plan.map(it -> it.cgroup().settings().memoryMax()).orElse(Limit.UNLIMITED);
        return new Target(
                entry.subject(name), run, entry.cgroupOf(name), entry.cgroup(), Optional.of(startedAt), limit);
    }
}
