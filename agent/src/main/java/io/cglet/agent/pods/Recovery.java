package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.oom.Target;
import io.cglet.agent.report.status.PodConditions;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Picks up where an earlier agent stopped. The runtime is right about what runs; the store knows the rest. */
final class Recovery {
    private final Dependencies deps;
    private final PodStore store;
    private final StartSteps starts;

    Recovery(Dependencies deps, PodStore store, StartSteps starts) {
        this.deps = deps;
        this.store = store;
        this.starts = starts;
    }

    /** Runs without a stored pod wait in the table for a source to name theirs. */
    void recover(Moment now) throws IOException {
        for (ContainerRuntime runtime : deps.runtimes().all()) {
            for (Run run : runtime.recover()) {
                store.unclaimedRuns
                        .computeIfAbsent(run.id().podUid(), uid -> new ArrayList<>())
                        .add(run);
            }
        }
        store.unclaimedRuns.keySet().removeAll(deps.checkpoints().retired());
        List<PodCheckpoints.Stored> newestFirst =
                new ArrayList<>(deps.checkpoints().load());
        newestFirst.sort(
                Comparator.comparingLong(stored -> -stored.pod().createdAt().epochMillis()));
        for (PodCheckpoints.Stored stored : newestFirst) {
            List<Run> runs = claim(stored.pod().uid());
            if (store.find(stored.pod().key()).isPresent()) {
                deps.checkpoints().delete(stored.pod().uid()); // a predecessor whose file could not be removed
            } else if (stored.bootId().equals(deps.clock().bootId())) {
                adopt(CheckpointReplay.resumed(CheckpointReplay.withRuns(stored.pod(), runs)), runs, now);
            } else {
                adopt(catchUp(now).acrossReboot(stored.pod(), runs), runs, now);
            }
        }
    }

    private List<Run> claim(String uid) {
        return Objects.requireNonNullElse(store.unclaimedRuns.remove(uid), List.of());
    }

    /** The UID that a pod of this name had before its state was lost. */
    Optional<String> uidOfRuns(NamespacedName pod) {
        return store.unclaimedRuns.values().stream()
                .map(runs -> runs.get(0).id())
                .filter(id -> id.pod().equals(pod))
                .map(ContainerId::podUid)
                .findFirst();
    }

    /** A pod whose state file was lost need not be disturbed: its runs name it, and its source has its spec. */
    PodEntry add(PodState fresh, Moment now) {
        List<Run> runs = claim(fresh.uid());
        if (runs.isEmpty()) {
            return store.add(fresh);
        }
        return adopt(
                runs.stream().allMatch(Run::isOfThisBoot)
                        ? CheckpointReplay.withRuns(fresh, runs)
                        : catchUp(now).acrossReboot(fresh, runs),
                runs,
                now);
    }

    private CheckpointReplay catchUp(Moment now) {
        return new CheckpointReplay(store.policy.config().backOff(), now);
    }

    private PodEntry adopt(PodState state, List<Run> runs, Moment now) {
        PodEntry entry = store.add(state);
        // The state may be from before an edit of the QoS class, or the edit from after the state was lost.
        entry.cgroup = Stream.concat(Stream.of(entry.plan.qosClass()), Arrays.stream(QosClass.values()))
                .map(qos -> deps.layout().pod(qos, state.uid()))
                .filter(deps.cgroups()::exists)
                .findFirst()
                .orElse(entry.cgroup);
        recordLastKills(entry);
        deps.runtimes()
                .imagesFor(state.pod())
                .flatMap(images -> images.recoverSandbox(state.uid()))
                .ifPresent(sandbox -> new SandboxSteps(deps, store).follow(entry, sandbox));
        LostRecords lost = new LostRecords(deps, new SandboxSteps(deps, store));
        lost.restoreSandbox(entry);
        for (Map.Entry<String, ContainerState> container : state.containers().entrySet()) {
            String name = container.getKey();
            container
                    .getValue()
                    .instance()
                    .ifPresent(instance -> CheckpointReplay.runOf(runs, name, instance.attempt())
                            .or(() -> lost.restoreRun(entry, name, instance))
                            .ifPresentOrElse(
                                    run -> resume(entry, run),
                                    () -> entry.state = catchUp(now)
                                            .ended(
                                                    entry.state,
                                                    name,
                                                    new Run.End(
                                                            OptionalInt.empty(),
                                                            now,
                                                            "The record of this run was lost"))));
        }
        if (entry.state.hasInstances() && !PodConditions.isResizing(entry.state)) {
            entry.kept.assume(new PodCgroupManager(deps).planned(entry, ""), now);
        }
        return entry;
    }

    private void resume(PodEntry entry, Run run) {
        String name = run.id().container();
        if (run.isBeingKilled()) {
            // A hook that failed for want of its container would turn a clean exit into a failure.
            entry.updateInstance(
                    name, it -> it.stage() == Instance.Stage.HOOK_DUE ? it.at(Instance.Stage.HOOK_RUNNING) : it);
        }
        long kills;
        try {
            kills = deps.cgroups()
                    .counters(entry.cgroupOf(name))
                    .map(Counters::oomKills)
                    .orElse(0L);
        } catch (KernelException e) {
            kills = 0; // the pod's first turn reads the same file, and reports what is wrong with it
        }
        deps.kills().begin(PodReports.target(entry, name), kills);
        starts.follow(entry, run);
    }

    /** For an agent that died between saving how a run ended and writing the event of its kill. */
    private void recordLastKills(PodEntry entry) {
        entry.state
                .containers()
                .forEach((name, container) -> Stream.of(container.exitBefore(), container.lastExit())
                        .flatMap(Optional::stream)
                        .filter(exit -> exit.reason().equals(Exit.OOM_KILLED))
                        .forEach(exit -> {
                            Target target = PodReports.target(entry, name, exit.attempt(), exit.startedAt());
                            if (deps.kills().recorded(target.run()) == 0) {
                                deps.kills()
                                        .addUntraced(
                                                target,
                                                PodCgroupManager.killsContainer(entry, name),
                                                exit.finishedAt());
                            }
                        }));
    }
}
