package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.policy.environment.Invocation;
import io.cglet.agent.policy.environment.UnresolvedException;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** Starts containers, and takes the news of their starts and ends. */
final class StartSteps {

    private final Dependencies deps;
    private final PodStore store;
    private final QosCgroupManager tiers;
    private final PodCgroupManager podCgroups;
    private final SandboxSteps sandboxes;

    StartSteps(Dependencies deps, PodStore store, QosCgroupManager tiers, PodCgroupManager podCgroups) {
        this.deps = deps;
        this.store = store;
        this.tiers = tiers;
        this.podCgroups = podCgroups;
        this.sandboxes = new SandboxSteps(deps, store);
    }

    void start(PodEntry entry, String name, Moment now) {
        Pod pod = entry.state.pod();
        Container spec = pod.spec().container(name).orElseThrow();
        Optional<ImageRuntime> images = deps.runtimes().imagesFor(pod);
        try {
            store.lackOf(entry).ifPresent(lack -> {
                throw NotReady.creating(lack.reason(), lack.message());
            });
            if (images.isPresent() && !sandboxes.takeReady(entry, name)) {
                requireLimits(entry, name, now);
                sandboxes.prepare(entry, images.get(), spec, now, why -> postpone(entry, name, why));
                return;
            }
            Invocation invocation = sandboxes
                    .context(entry)
                    .environment(images.isPresent() ? entry.addresses : List.of(Run.LOOPBACK))
                    .resolve(spec);
            requireLimits(entry, name, now);
            launch(entry, spec, invocation, now);
        } catch (UnresolvedException e) {
            postpone(entry, name, new NotReady("CreateContainerConfigError", Failures.describe(e)));
        } catch (NotReady e) {
            postpone(entry, name, e);
        }
    }

    /** Makes the cgroups that are known so far. */
    private void requireLimits(PodEntry entry, String name, Moment now) {
        entry.plan.refusals().stream()
                .map(PodPlan.Refusal::toString)
                .findFirst()
                .or(() -> tiers.trouble(entry.plan.qosClass()))
                .or(() -> entry.state.pins().containsKey(name) ? clearCpus(now) : Optional.empty())
                .or(() -> podCgroups.prepare(entry, name, now))
                .ifPresent(unenforced -> {
                    throw new NotReady("CreateContainerError", unenforced);
                });
    }

    private void launch(PodEntry entry, Container spec, Invocation invocation, Moment now) {
        Pod pod = entry.state.pod();
        String name = spec.name();
        int attempt = entry.state.container(name).starts();
        podCgroups.noteKillsBeforeRun(entry);
        entry.state = entry.state.withContainer(name, it -> it.launching(attempt, now, spec.resources()));
        ContainerPlan plan = entry.placedPlan().container(name).orElseThrow();
        Launch launch = new Launch(
                new ContainerId(entry.state.uid(), pod.key(), name, attempt),
                PodChanges.revision(pod, name),
                pod.spec(),
                spec,
                invocation,
                entry.cgroupOf(name),
                plan.oomScoreAdj(),
                store.policy.config().containerLogs(),
                plan.cgroup().settings(),
                ids -> CompletableFuture.runAsync(() -> hold(entry, name, ids), deps.loop()));
        deps.kills().begin(PodReports.target(entry, name), 0);
        deps.whenSettled(() -> deps.onLoop(
                deps.runtimes().of(pod).start(launch),
                run -> started(entry, spec, run),
                failure -> failed(entry, launch, failure, now)));
    }

    private void hold(PodEntry entry, String name, RuntimeIds ids) {
        entry.state = entry.state.withContainer(name, it -> it.withIds(ids));
        try {
            deps.cgroups().create(entry.cgroupOf(name));
        } catch (KernelException e) {
            throw new NotReady("CreateContainerError", Failures.describe(e));
        }
        entry.kept.share(entry.cgroupOf(name), name, true);
        requireLimits(entry, name, deps.clock().now());
        deps.kills().begin(PodReports.target(entry, name), 0);
        store.wake(entry);
    }

    private void failed(PodEntry entry, Launch launch, Throwable failure, Moment launchedAt) {
        String name = launch.id().container();
        Optional<NotReady> notReady = NotReady.in(failure);
        if (notReady.isPresent()) {
            entry.state = entry.state.withContainer(name, ContainerState::unlaunched);
            postpone(entry, name, notReady.get());
            store.wake(entry);
            return;
        }
        String message = store.redact(entry, Failures.describe(failure));
        entry.startProblems.remove(name);
        deps.events().warning(entry.subject(name), "Failed", "Error: " + message);
        record(
                entry,
                name,
                new Exit(
                        launch.id().attempt(),
                        Exit.START_ERROR_CODE,
                        "StartError",
                        message,
                        launchedAt,
                        deps.clock().now(),
                        false));
    }

    /** Exclusive CPUs leave every other container before their owner starts. */
    private Optional<String> clearCpus(Moment now) {
        return store.all().stream()
                .flatMap(other -> podCgroups.moveAside(other, now).stream())
                .findFirst();
    }

    private void postpone(PodEntry entry, String name, NotReady why) {
        StatusReason statusReason = new StatusReason(
                why.statusReason().reason(),
                store.redact(entry, why.statusReason().message()));
        PodEntry.StartProblem before = entry.startProblems.put(
                name, new PodEntry.StartProblem(statusReason, deps.clock().now().plus(why.retryIn())));
        if (before == null || !before.statusReason().equals(statusReason)) {
            deps.events()
                    .warning(
                            entry.subject(name),
                            why.eventReason(),
                            (why.eventReason().equals("Failed") ? "Error: " : "") + statusReason.message());
        }
    }

    private void started(PodEntry entry, Container spec, Run run) {
        entry.startProblems.remove(spec.name());
        if (run.ids().isPresent()) {
            deps.attempt(
                    entry.subject(),
                    () -> podCgroups.takeOver(entry, spec.name(), deps.clock().now()));
        }
        entry.updateInstance(spec.name(), it -> it.launched(spec, run.startedAt()));
        deps.events().normal(entry.subject(spec.name()), "Started", "Started container " + spec.name());
        run.warnings().stream()
                .filter(entry.warned::add)
                .forEach(warning -> deps.events().warning(entry.subject(spec.name()), "Degraded", warning));
        follow(entry, run);
    }

    /** Takes charge of a run that the pod's state already has as an instance. */
    void follow(PodEntry entry, Run run) {
        String name = run.id().container();
        entry.runs.put(name, run);
        run.ids().ifPresent(ids -> entry.kept.share(entry.cgroupOf(name), name, false));
        // The notice of a kill that came before the runtime's answer found no run to count it for.
        entry.kept.signal(CgroupSignal.COUNTERS_ROSE);
        store.wake(entry);
        deps.onLoop(
                run.watch(),
                end -> ended(entry, name, end),
                failure -> ended(
                        entry,
                        name,
                        new Run.End(OptionalInt.empty(), deps.clock().now(), Failures.describe(failure))));
    }

    private void ended(PodEntry entry, String name, Run.End end) {
        try {
            // The kernel's notice of an OOM kill may still be on its way, but its count is already up.
            podCgroups.countLimitHits(entry, deps.clock().now());
            if (entry.state.container(name).latestIds().isPresent()) {
                podCgroups.countLastKills(entry, name, end, deps.clock().now());
            }
        } catch (IOException | RuntimeException e) {
            deps.events()
                    .warning(
                            entry.subject(name),
                            "Failed",
                            "Cannot tell whether it ran out of memory: " + Failures.describeAny(e));
        }
        // What a container writes as its termination message is meant for the status, and programs parse it.
        Exit exit = exitOf(
                entry.instance(name).orElseThrow(),
                end,
                end.messageIsLog() ? store.redact(entry, end.message()) : end.message());
        String message = "Container " + name + " exited with code " + exit.code() + " (" + exit.reason() + ")";
        if (exit.code() == 0 || entry.instance(name).flatMap(Instance::stop).isPresent()) {
            deps.events().normal(entry.subject(name), "Exited", message);
        } else {
            deps.events().warning(entry.subject(name), "Exited", message);
        }
        record(entry, name, exit);
    }

    static Exit exitOf(Instance instance, Run.End end, String message) {
        int code = end.code().orElse(Exit.KILLED_CODE);
        String reason;
        if (instance.oom().explains(code, end.at())) {
            reason = Exit.OOM_KILLED;
        } else if (end.code().isEmpty()) {
            reason = "ContainerStatusUnknown";
        } else {
            reason = code == 0 ? "Completed" : "Error";
        }
        boolean unhealthy = instance.stop().filter(Stop::unhealthy).isPresent();
        return new Exit(instance.attempt(), code, reason, message, instance.startedAt(), end.at(), unhealthy);
    }

    private void record(PodEntry entry, String name, Exit exit) {
        entry.runs.remove(name);
        entry.actions.cancel(step -> step.container().equals(name));
        entry.probes.keySet().removeIf(key -> key.container().equals(name));
        BackOffTiming timing = entry.state.backOffTiming(store.policy.config().backOff());
        entry.state = entry.state.withContainer(name, it -> it.exited(exit, timing));
        store.wake(entry);
        PodPhases.backOffUntil(entry.state, name, timing)
                .ifPresent(until -> deps.events()
                        .warning(
                                entry.subject(name),
                                "BackOff",
                                "CrashLoopBackOff: restarting container " + name + " in "
                                        + GoDuration.format(until.since(exit.finishedAt()))));
    }
}
