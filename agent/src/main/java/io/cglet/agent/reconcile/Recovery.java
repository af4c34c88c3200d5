package io.cglet.agent.reconcile;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.Pod;
import io.cglet.agent.api.ResourceRequirements;
import io.cglet.agent.api.RestartPolicy;
import io.cglet.agent.lifecycle.ContainerState;
import io.cglet.agent.lifecycle.DesiredPod;
import io.cglet.agent.lifecycle.Ending;
import io.cglet.agent.lifecycle.Exit;
import io.cglet.agent.lifecycle.Instance;
import io.cglet.agent.lifecycle.PodChanges;
import io.cglet.agent.lifecycle.PodState;
import io.cglet.agent.lifecycle.Progress;
import io.cglet.agent.lifecycle.Restarts;
import io.cglet.agent.lifecycle.Stop;
import io.cglet.agent.oom.Target;
import io.cglet.agent.resources.QosClass;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.state.PodStore;
import io.cglet.agent.status.PodConditions;
import io.cglet.cgroupfs.Counters;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Picks up where an earlier agent stopped. The runtime is right about what runs; the store knows the rest. */
final class Recovery {
    /** What a workload exits with when systemd's last sweep at shutdown ends it. */
    private static final int TERMINATED_CODE = 143;

    private final Surroundings world;
    private final PodTable table;
    private final StartSteps starts;

    Recovery(Surroundings world, PodTable table, StartSteps starts) {
        this.world = world;
        this.table = table;
        this.starts = starts;
    }

    void recover(DesiredState desired, Moment now) throws IOException {
        List<Run> all = new ArrayList<>();
        for (ContainerRuntime runtime : world.runtimes().all()) {
            all.addAll(runtime.recover());
        }
        Map<String, List<Run>> runsByPod = all.stream()
                .collect(Collectors.groupingBy(run -> run.id().podUid(), TreeMap::new, Collectors.toList()));
        List<PodStore.Stored> newestFirst = new ArrayList<>(world.store().load());
        newestFirst.sort(
                Comparator.comparingLong(stored -> -stored.pod().createdAt().epochMillis()));
        for (PodStore.Stored stored : newestFirst) {
            List<Run> runs =
                    Objects.requireNonNullElse(runsByPod.remove(stored.pod().uid()), List.of());
            if (table.find(stored.pod().key()).isPresent()) {
                world.store().delete(stored.pod().uid()); // a predecessor whose file could not be removed
            } else if (stored.bootId().equals(world.clock().bootId())) {
                adopt(resumed(withRuns(stored.pod(), runs)), runs, now);
            } else {
                adopt(acrossReboot(stored.pod(), runs), runs, now);
            }
        }
        for (List<Run> runs : runsByPod.values()) {
            adoptWithoutState(runs, desired, now);
        }
    }

    /** A pod whose state file was lost need not be disturbed: its runs name it, and its source has its spec. */
    private void adoptWithoutState(List<Run> runs, DesiredState desired, Moment now) {
        ContainerId id = runs.get(0).id();
        DesiredPod wanted = desired.pods().get(id.pod());
        if (wanted == null || table.find(id.pod()).isPresent()) {
            return;
        }
        Pod pod = desired.policies().defaulted(wanted.pod());
        boolean inOtherTier = Arrays.stream(QosClass.values())
                .filter(qos -> qos != QosClass.of(pod))
                .anyMatch(qos -> world.cgroups().exists(world.layout().pod(qos, id.podUid())));
        if (!inOtherTier) {
            PodState fresh = PodState.create(id.podUid(), wanted, pod, now);
            adopt(
                    runs.stream().allMatch(Run::isOfThisBoot) ? withRuns(fresh, runs) : acrossReboot(fresh, runs),
                    runs,
                    now);
        }
    }

    /** Adds the runs that began after the last save, and takes back a start that the runtime never saw. */
    private static PodState withRuns(PodState stored, List<Run> runs) {
        PodState pod = stored;
        for (String name : stored.containers().keySet()) {
            if (stored.container(name)
                    .instance()
                    .filter(it -> it.stage() == Instance.Stage.LAUNCHING)
                    .isPresent()) {
                boolean superseded = stored.container(name).restartRequested();
                boolean began =
                        runOf(runs, name, stored.container(name).starts() - 1).isPresent();
                pod = pod.withContainer(
                        name,
                        it -> began && superseded
                                ? it.withInstance(run -> run.at(Instance.Stage.STARTED))
                                : it.unlaunched());
            }
        }
        for (Run run : runs) {
            String name = run.id().container();
            if (run.id().attempt() >= pod.container(name).starts()) {
                pod = withRun(pod, run);
            }
            if (run.ids().isPresent()
                    && run.id().attempt() == pod.container(name).starts() - 1) {
                pod = pod.withContainer(name, it -> it.withIds(run.ids().get()));
            }
        }
        return pod;
    }

    private static PodState withRun(PodState before, Run run) {
        String name = run.id().container();
        PodState pod =
                before.allocation().isPresent() ? before : PodChanges.allocate(before, before.pod(), run.startedAt());
        Optional<Container> spec = pod.pod().spec().container(name);
        ResourceRequirements resources =
                spec.map(Container::resources).orElse(new ResourceRequirements(Map.of(), Map.of()));
        boolean isApp = spec.filter(pod.pod().spec().containers()::contains).isPresent();
        return pod.withInitialized(pod.isInitialized() || isApp).withContainer(name, container -> {
            ContainerState launching = container.launching(run.id().attempt(), run.startedAt(), resources);
            // A run of another version of the container, or of one that the pod does not have, is stopped.
            return spec.filter(it -> run.revision().equals(PodChanges.revision(pod.pod(), name)))
                    .map(it -> launching.withInstance(instance -> instance.pastHook(it)))
                    .orElseGet(() -> launching
                            .withInstance(it -> it.at(Instance.Stage.STARTED))
                            .withRestartRequested());
        });
    }

    private static Optional<Run> runOf(List<Run> runs, String container, int attempt) {
        return runs.stream()
                .filter(run ->
                        run.id().container().equals(container) && run.id().attempt() == attempt)
                .findFirst();
    }

    /** The result of a hook died with the agent. A postStart hook counts as done; a preStop hook runs again. */
    private static PodState resumed(PodState stored) {
        PodState pod = stored;
        for (String name : stored.containers().keySet()) {
            pod = pod.withContainer(
                    name,
                    container -> container.withInstance(instance -> {
                        Instance past = instance.stage() == Instance.Stage.HOOK_RUNNING
                                ? stored.specOfRunning(name)
                                        .map(instance::pastHook)
                                        .orElse(instance)
                                : instance;
                        return past.stop()
                                .filter(stop -> stop.stage() == Stop.Stage.HOOK_RUNNING)
                                .map(stop -> past.withStop(stop.at(Stop.Stage.HOOK_DUE, stop.since())))
                                .orElse(past);
                    }));
        }
        if (!pod.isEnding(Ending.Cause.SHUTDOWN)) {
            return pod;
        }
        PodState goingOn = pod.withEnding(Optional.empty());
        return goingOn.hasInstances() ? goingOn : Restarts.afresh(goingOn);
    }

    private void adopt(PodState state, List<Run> runs, Moment now) {
        PodEntry entry = table.add(state);
        recordLastKills(entry);
        world.runtimes()
                .imagesFor(state.pod())
                .flatMap(images -> images.recoverSandbox(state.uid()))
                .ifPresent(sandbox -> new SandboxSteps(world, table).follow(entry, sandbox));
        for (Map.Entry<String, ContainerState> container : state.containers().entrySet()) {
            String name = container.getKey();
            container
                    .getValue()
                    .instance()
                    .ifPresent(instance -> runOf(runs, name, instance.attempt())
                            .ifPresentOrElse(
                                    run -> resume(entry, run),
                                    () -> entry.state = ended(
                                            entry.state,
                                            name,
                                            new Run.End(OptionalInt.empty(), now, "The record of this run was lost"))));
        }
        if (entry.state.hasInstances() && !PodConditions.isResizing(entry.state)) {
            entry.kept.assume(new Enforcer(world).planned(entry, ""), now);
        }
    }

    private void resume(PodEntry entry, Run run) {
        String name = run.id().container();
        long kills;
        try {
            kills = world.cgroups()
                    .counters(entry.cgroupOf(name))
                    .map(Counters::oomKills)
                    .orElse(0L);
        } catch (KernelException e) {
            kills = 0; // the pod's first turn reads the same file, and reports what is wrong with it
        }
        world.kills().begin(Watchlist.target(entry, name), kills);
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
                            Target target = Watchlist.target(entry, name, exit.attempt(), exit.startedAt());
                            if (world.kills().recorded(target.run()) == 0) {
                                world.kills()
                                        .addUntraced(target, Enforcer.killsContainer(entry, name), exit.finishedAt());
                            }
                        }));
    }

    private PodState ended(PodState pod, String name, Run.End end) {
        Exit exit = StartSteps.exitOf(pod.container(name).instance().orElseThrow(), end, end.message());
        return pod.withContainer(
                name,
                it -> it.exited(exit, pod.backOffTiming(table.policy.config().backOff())));
    }

    /** There are runs of this boot as well if its earlier agents could not save the pod's state. */
    private PodState acrossReboot(PodState stored, List<Run> runs) {
        List<Run> before = runs.stream().filter(run -> !run.isOfThisBoot()).toList();
        return withRuns(
                afterReboot(withRuns(stored, before), before),
                runs.stream().filter(Run::isOfThisBoot).toList());
    }

    /** Nothing runs any more. What ended by itself before the machine went down keeps its result. */
    private PodState afterReboot(PodState stored, List<Run> runs) {
        PodState pod = stored.withPausedUntil(Optional.empty());
        for (String name : stored.containers().keySet()) {
            Optional<Instance> instance = stored.container(name).instance();
            if (instance.isPresent()) {
                Run.End end = runOf(runs, name, instance.get().attempt())
                        .map(run -> run.watch().join())
                        .orElse(new Run.End(OptionalInt.empty(), instance.get().startedAt(), ""));
                if (end.code().orElse(TERMINATED_CODE) == TERMINATED_CODE) {
                    pod = pod.withContainer(name, ContainerState::withRestartRequested);
                }
                pod = ended(
                        pod,
                        name,
                        new Run.End(end.code(), end.at(), end.code().isEmpty() ? "The machine restarted" : ""));
            }
        }
        if (pod.isEnding(Ending.Cause.SHUTDOWN) || pod.comesBack()) {
            pod = pod.withEnding(Optional.empty());
        }
        // Its Job is to count the failure, and make another.
        boolean spent = pod.isOfCluster()
                && pod.pod().spec().restartPolicy() == RestartPolicy.NEVER
                && pod.containers().values().stream().anyMatch(it -> it.starts() > 0);
        return spent && !Progress.isFinished(pod)
                ? pod.ended(Ending.Cause.SANDBOX_LOST, world.clock().now(), Duration.ZERO)
                : Restarts.afresh(pod);
    }
}
