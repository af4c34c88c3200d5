package io.cglet.agent.pods;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** Brings the state that an earlier agent stored of a pod up to what has become of its runs since. */
record CheckpointReplay(BackOffTiming nodeTiming, Moment now) {
    /** What a workload exits with when systemd's last sweep at shutdown ends it. */
    private static final int TERMINATED_CODE = 143;

    /** Adds the runs that began after the last save, and takes back a start that the runtime never saw. */
    static PodState withRuns(PodState stored, List<Run> runs) {
        PodState pod = stored;
        for (String name : stored.containers().keySet()) {
            ContainerState container = stored.container(name);
            if (container.instance().map(Instance::stage).equals(Optional.of(Instance.Stage.LAUNCHING))) {
                boolean began = runOf(runs, name, container.starts() - 1).isPresent();
                pod = began && container.restartRequested()
                        ? pod.withContainer(name, it -> it.withInstance(run -> run.at(Instance.Stage.STARTED)))
                        : pod.withContainer(name, ContainerState::unlaunched);
            }
        }
        for (Run run : runs) {
            String name = run.id().container();
            int attempt = run.id().attempt();
            if (attempt >= pod.container(name).starts()) {
                pod = withRun(pod, run);
            }
            if (run.ids().isPresent() && attempt == pod.container(name).starts() - 1) {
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
                    .map(it -> launching.withInstance(instance -> instance.launched(it, run.startedAt())))
                    .orElseGet(() -> launching
                            .withInstance(it -> it.at(Instance.Stage.STARTED))
                            .withRestartRequested());
        });
    }

    static Optional<Run> runOf(List<Run> runs, String container, int attempt) {
        return runs.stream()
                .filter(it -> it.id().container().equals(container) && it.id().attempt() == attempt)
                .findFirst();
    }

    /** The result of a hook died with the agent. Kubernetes promises each hook at least once, so it runs again. */
    static PodState resumed(PodState stored) {
        PodState pod = stored;
        for (String name : stored.containers().keySet()) {
            pod = pod.withContainer(name, it -> it.withInstance(CheckpointReplay::withHooksDue));
        }
        if (!pod.isTerminating(Termination.Cause.SHUTDOWN)) {
            return pod;
        }
        PodState goingOn = pod.withTermination(Optional.empty());
        return goingOn.hasInstances() ? goingOn : Restarts.afresh(goingOn);
    }

    private static Instance withHooksDue(Instance run) {
        Instance past = run.stage() == Instance.Stage.HOOK_RUNNING ? run.at(Instance.Stage.HOOK_DUE) : run;
        return past.stop()
                .filter(stop -> stop.stage() == Stop.Stage.HOOK_RUNNING)
                .map(stop -> past.withStop(stop.at(Stop.Stage.HOOK_DUE, stop.since())))
                .orElse(past);
    }

    PodState ended(PodState pod, String name, Run.End end) {
        Exit exit = StartSteps.exitOf(pod.container(name).instance().orElseThrow(), end, end.message());
        return Restarts.afterExit(pod, name, exit, pod.backOffTiming(nodeTiming), now);
    }

    /** There are runs of this boot as well if its earlier agents could not save the pod's state. */
    PodState acrossReboot(PodState stored, List<Run> runs) {
        List<Run> before = runs.stream().filter(run -> !run.isOfThisBoot()).toList();
        List<Run> since = runs.stream().filter(Run::isOfThisBoot).toList();
        return withRuns(afterReboot(withRuns(stored, before), before), since);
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
                String message = end.code().isEmpty() ? "The machine restarted" : "";
                pod = ended(pod, name, new Run.End(end.code(), end.at(), message));
            }
        }
        if (pod.isTerminating(Termination.Cause.SHUTDOWN) || pod.comesBack()) {
            pod = pod.withTermination(Optional.empty());
        }
        return Restarts.afterReboot(pod, now);
    }
}
