package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Step;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Stops containers and removes what they and their pod leave behind. */
record StopSteps(Dependencies deps, PodStore store, Managers managers) {
    /** False for a restart while the runtime is down, and so could not start the successor. */
    boolean beginStop(PodEntry entry, String name, Moment now) {
        boolean restarts = !PodPhases.isWindingDown(entry.state())
                && entry.pod().spec().container(name).isPresent();
        ContainerRuntime runtime = deps.runtimeOf(entry);
        if (restarts && runtime.status().flatMap(RuntimeStatus::trouble).isPresent()) {
            return false;
        }
        entry.actions.cancel(step -> step.container().equals(name) && step.kind() != Step.Kind.PROBE_READINESS);
        Duration grace = entry.state()
                .termination()
                .filter(it -> it.cause() == Termination.Cause.DELETED)
                .map(it -> it.deadline().since(now))
                .orElse(entry.pod().spec().terminationGracePeriod());
        Stop stop = Stop.begin(entry.state().specOfRunning(name), now, grace, false);
        store.updateInstance(entry, name, it -> it.withStop(stop));
        entry.normal(name, "Killing", "Stopping container " + name + (restarts ? " to restart it" : ""));
        return true;
    }

    /** The stage moves on first, so that SIGKILL follows even if this signal cannot be sent. */
    void signal(PodEntry entry, String name, Moment now) throws IOException {
        if (entry.actions.cancel(new Step(Step.Kind.RUN_PRE_STOP, name)::equals)) {
            entry.warning(name, "FailedPreStopHook", "PreStopHook outlasted the grace period");
        }
        store.advanceStop(entry, name, Stop.Stage.SIGNALLED, now);
        Signal signal = entry.state()
                .specOfRunning(name)
                .flatMap(spec -> spec.lifecycle().stopSignal())
                .flatMap(Signal::named)
                .orElse(Signal.TERM);
        Objects.requireNonNull(entry.runs().get(name)).signal(signal);
    }

    void kill(PodEntry entry, String name, Moment now) throws IOException {
        if (entry.instance(name).flatMap(Instance::stop).orElseThrow().stage() != Stop.Stage.KILLED) {
            entry.warning(name, "Killing", "Container " + name + " did not stop in time; sending SIGKILL");
        }
        store.advanceStop(entry, name, Stop.Stage.KILLED, now);
        killNow(entry, name);
    }

    /** The main process is signalled as well, in case it has left its cgroup. */
    private void killNow(PodEntry entry, String name) throws IOException {
        Objects.requireNonNull(entry.runs().get(name)).signal(Signal.KILL);
        deps.cgroups().kill(entry.cgroupOf(name));
    }

    /** Cuts the grace period of every container short. */
    void killAll(PodEntry entry) {
        entry.runs().keySet().forEach(name -> deps.attempt(entry.subject(name), () -> killNow(entry, name)));
    }

    void dropContainer(PodEntry entry, String name) throws IOException {
        deps.runtimeOf(entry).forgetContainer(entry.uid(), name);
        Map<String, ContainerState> rest = new HashMap<>(entry.state().containers());
        rest.remove(name);
        deps.measurements().forget(entry.state().key(), Optional.of(name));
        store.update(entry, state -> state.withContainers(rest));
    }

    /** The runtime forgets first: a run that it knows and the store does not is taken for a pod whose state was lost. */
    void forgetPod(PodEntry entry) {
        try {
            deps.runtimeOf(entry).forgetPod(entry.uid());
            deps.checkpoints().delete(entry.uid());
        } catch (IOException e) {
            // A disk that has turned read-only must not keep the pod's successor from starting.
            entry.warning("StateNotSaved", "Cannot remove its files: " + Failures.describe(e));
        }
        CompletableFuture<Void> released = managers.release(entry.uid(), StopKind.FINAL);
        deps.onLoop(released, nothing -> {}, failure -> entry.failure("Cannot remove its files: ", failure));
        store.remove(entry);
        deps.measurements().forget(entry.state().key(), Optional.empty());
        deps.departures().accept(PodReports.departure(entry, store, deps.now()));
        entry.normal("Removed", "Removed the pod and its cgroup");
    }
}
