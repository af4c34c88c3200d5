package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.pods.PodCheckpoints.Stored;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.Instance.Stage;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Picks up where an earlier agent stopped. The runtime is right about what runs; the store knows the rest. */
record Recovery(Dependencies deps, PodStore store, Managers managers, SandboxSteps sandboxes) {

    /** Runs without a stored pod wait in the store for a source to name theirs. */
    void recover(Moment now) throws IOException {
        for (ResourceManager manager : managers.resources()) {
            manager.recover();
        }
        for (ContainerRuntime runtime : deps.runtimes().all()) {
            for (Run run : runtime.recover()) {
                String uid = run.id().podUid();
                store.unclaimedRuns
                        .computeIfAbsent(uid, any -> new ArrayList<>())
                        .add(run);
            }
        }
        store.unclaimedRuns.keySet().removeAll(deps.checkpoints().retired());
        List<Stored> newestFirst = new ArrayList<>(deps.checkpoints().load());
        newestFirst.sort(Comparator.comparingLong(it -> -it.pod().createdAt().epochMillis()));
        for (Stored stored : newestFirst) {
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
        store.orphansDue |= store.unclaimedRuns
                .values()
                .removeIf(others -> others.get(0).id().pod().equals(fresh.key()));
        if (runs.isEmpty()) {
            return store.add(fresh, managers.cgroups());
        }
        boolean sameBoot = runs.stream().allMatch(Run::isOfThisBoot);
        PodState state =
                sameBoot ? CheckpointReplay.withRuns(fresh, runs) : catchUp(now).acrossReboot(fresh, runs);
        return adopt(state, runs, now);
    }

    private CheckpointReplay catchUp(Moment now) {
        return new CheckpointReplay(store.config().backOff(), now);
    }

    private PodEntry adopt(PodState state, List<Run> runs, Moment now) {
        PodEntry entry = store.add(state.withoutThrottles(), managers.cgroups());
        // The state may be from before an edit of the QoS class, or the edit from after the state was lost.
        entry.cgroup = Stream.concat(Stream.of(entry.plan().qosClass()), Arrays.stream(QosClass.values()))
                .map(qos -> store.layout().pod(qos, state.uid()))
                .filter(deps.cgroups()::exists)
                .findFirst()
                .orElse(entry.cgroup());

        sandboxes.recover(entry);
        Run.End lost = new Run.End(OptionalInt.empty(), now, "The record of this run was lost");
        state.containers().forEach((name, container) -> {
            container.instance().ifPresent(instance -> {
                Optional<Run> run = CheckpointReplay.runOf(runs, name, instance.attempt())
                        .or(() -> restoreRun(entry, name, instance));
                if (run.isPresent()) {
                    resume(entry, run.get());
                } else {
                    store.update(entry, pod -> catchUp(now).ended(pod, name, lost));
                }
            });
        });
        entry.cgroups().adopt(now);
        return entry;
    }

    /** What a damaged or missing record held is also in the pod's state and in the runtime. */
    private Optional<Run> restoreRun(PodEntry entry, String name, Instance instance) {
        PodContext context = sandboxes.context(entry);
        Optional<RuntimeIds> ids = entry.state().container(name).latestIds();
        CpuShares shares = entry.plan()
                .container(name)
                .map(it -> it.cgroup().settings().cpuShares())
                .orElse(CpuShares.MIN);
        ContainerId id = new ContainerId(context.uid(), entry.state().key(), name, instance.attempt());
        try {
            return ids.isEmpty()
                    ? Optional.empty()
                    : deps.runtimeOf(entry).restoreRun(context, id, ids.get(), instance.startedAt(), shares);
        } catch (IOException e) {
            entry.failure("Cannot restore the record of container " + name + ": ", e);
            return Optional.empty();
        }
    }

    private void resume(PodEntry entry, Run run) {
        if (run.isBeingKilled()) {
            // A hook that failed for want of its container would turn a clean exit into a failure.
            String name = run.id().container();
            store.updateInstance(entry, name, it -> it.stage() == Stage.HOOK_DUE ? it.at(Stage.HOOK_RUNNING) : it);
        }
        new StartSteps(deps, store, sandboxes).follow(entry, run, true);
    }
}
