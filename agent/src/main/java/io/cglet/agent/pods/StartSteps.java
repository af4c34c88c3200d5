package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ConfigObjects;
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
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.VolumeSupport;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** Starts containers, and takes the news of their starts and ends. */
record StartSteps(Dependencies deps, PodStore store, SandboxSteps sandboxes) {
    /** The first call has the container prepared, and the one that follows that launches it. */
    void start(PodEntry entry, String name, Moment now) {
        Container spec = entry.pod().spec().container(name).orElseThrow();
        try {
            requireReferences(entry);
            if (spec.isEphemeral()) {
                requireSupport(entry, spec);
            }
            if (sandboxes.takeReady(entry, name)) {
                PodContext context = sandboxes.context(entry);
                ContainerEdits edits = sandboxes.managers().editsOf(entry, name);
                Map<String, String> inherited = new LinkedHashMap<>(edits.env());
                inherited.putAll(context.services().variablesFor(entry.pod()));
                Invocation invocation = context.environment(entry.addresses)
                        .resolve(spec, inherited, sandboxes.managers().takeFileVariables(entry.uid(), name));
                requireLimits(entry, Optional.of(name), now);
                launch(entry, spec, invocation, edits, now);
            } else {
                requireLimits(entry, Optional.empty(), now);
                sandboxes.prepare(entry, spec, now, why -> postpone(entry, name, why));
            }
        } catch (UnresolvedException e) {
            postpone(entry, name, new NotReady("CreateContainerConfigError", Failures.describe(e)));
        } catch (NotReady e) {
            postpone(entry, name, e);
        }
    }

    /** What the API server has to give the pod, and the handler that the pod asks for. */
    private void requireReferences(PodEntry entry) {
        Pod pod = entry.pod();
        ConfigObjects objects = store.sources.objectsOf(pod);
        if (entry.state().source() == SourceKind.API_SERVER && !objects.grants().containsKey(entry.uid())) {
            throw NotReady.creating("FailedMount", "Waiting for the API server");
        }
        objects.grantsOf(entry.uid()).statusReason(entry.hasSandbox()).ifPresent(lack -> {
            throw NotReady.creating(lack.reason(), lack.message());
        });
        Optional<String> name =
                pod.spec().runtimeClassName().filter(any -> !deps.runtimes().isHostPod(pod));
        if (name.isPresent() && store.sources.runtimeClassOf(pod).isEmpty()) {
            throw NotReady.creating("FailedCreatePodSandBox", "RuntimeClass \"" + name.get() + "\" not found");
        }
    }

    /** It has not been through admission, since the pod must go on whatever becomes of it. */
    private void requireSupport(PodEntry entry, Container ephemeral) {
        Pod alone = entry.pod().withOnly(ephemeral);
        List<String> refusals =
                new ArrayList<>(deps.runtimeOf(entry).support(alone).refusals());
        refusals.addAll(new UnknownFields(store).refusals(alone, Optional.of(entry.pod())));
        alone.mountedVolumes().stream()
                .filter(volume -> !entry.pod().mountedVolumes().contains(volume))
                .forEach(volume -> refusals.add(
                        VolumeSupport.field(volume) + ": cglet sets it up only if another container mounts it too"));
        if (!refusals.isEmpty()) {
            String own = "spec.ephemeralContainers["
                    + entry.pod().spec().ephemeralContainers().indexOf(ephemeral) + "]";
            String message = String.join("; ", refusals).replace("spec.containers[0]", own);
            throw new NotReady("CannotEnforce", "CannotEnforce", message, Duration.ofMinutes(5));
        }
    }

    private static void requireLimits(PodEntry entry, Optional<String> container, Moment now) {
        entry.cgroups().prepare(container, now).ifPresent(unenforced -> {
            throw new NotReady("CreateContainerError", unenforced);
        });
    }

    private void launch(PodEntry entry, Container spec, Invocation invocation, ContainerEdits edits, Moment now) {
        Pod pod = entry.pod();
        String name = spec.name();
        int attempt = entry.state().container(name).starts();
        ContainerPlan plan = entry.cgroups().plan().container(name).orElseThrow();
        Launch launch = new Launch(
                new ContainerId(entry.uid(), pod.key(), name, attempt),
                PodChanges.revision(pod, name),
                pod.spec(),
                spec,
                invocation,
                edits,
                entry.cgroupOf(name),
                plan.oomScoreAdj(),
                store.config().containerLogs(),
                plan.cgroup().settings(),
                spec.targetContainer().flatMap(target -> idsOfTarget(entry, target)),
                ids -> CompletableFuture.runAsync(() -> hold(entry, name, ids), store.mailboxOf(entry)));
        store.updateContainer(entry, name, it -> it.launching(attempt, now, spec.resources()));
        deps.attempt(entry.subject(), () -> entry.cgroups().starting(name));
        store.whenSettled(entry, () -> {
            CompletableFuture<Run> start =
                    Futures.orFailed(() -> deps.runtimeOf(entry).start(launch));
            store.whenDone(entry, start, run -> started(entry, spec, run), e -> failed(entry, launch, e, now));
        });
    }

    /** Empty for a host pod, whose containers see all processes. */
    private static Optional<RuntimeIds> idsOfTarget(PodEntry entry, String target) {
        Run run = entry.runs().get(target);
        if (run == null) {
            throw new NotReady("CreateContainerError", "the target container " + target + " is not running");
        }
        return run.ids();
    }

    private void hold(PodEntry entry, String name, RuntimeIds ids) {
        store.updateContainer(entry, name, it -> it.withIds(ids));
        try {
            entry.cgroups().create(name);
        } catch (IOException e) {
            throw new NotReady("CreateContainerError", Failures.describe(e));
        }
        requireLimits(entry, Optional.of(name), deps.now());
    }

    private void failed(PodEntry entry, Launch launch, Throwable failure, Moment launchedAt) {
        String name = launch.id().container();
        Optional<NotReady> notReady = NotReady.in(failure);
        if (notReady.isPresent()) {
            store.updateContainer(entry, name, ContainerState::unlaunched);
            postpone(entry, name, notReady.get());
            return;
        }
        String message = store.sources.redact(entry.pod(), Failures.describe(failure));
        entry.startProblems.remove(name);
        entry.warning(name, "Failed", "Error: " + message);
        int attempt = launch.id().attempt();
        Exit exit = new Exit(attempt, Exit.START_ERROR_CODE, "StartError", message, launchedAt, deps.now(), false);
        record(entry, name, exit);
    }

    private void postpone(PodEntry entry, String name, NotReady why) {
        String message = store.sources.redact(entry.pod(), why.statusReason().message());
        StatusReason statusReason = new StatusReason(why.statusReason().reason(), message);
        PodEntry.StartProblem before = entry.startProblems.put(
                name, new PodEntry.StartProblem(statusReason, deps.now().plus(why.retryIn())));
        if (before == null || !before.statusReason().equals(statusReason)) {
            entry.warning(name, why.eventReason(), (why.eventReason().equals("Failed") ? "Error: " : "") + message);
        }
    }

    private void started(PodEntry entry, Container spec, Run run) {
        entry.startProblems.remove(spec.name());

        store.updateInstance(entry, spec.name(), it -> it.launched(spec, run.startedAt()));
        if (isLastFirstStart(entry.state(), spec)) {
            deps.measurements()
                    .observe(
                            Measure.POD_START,
                            Duration.between(
                                    entry.state().createdAt().wall(), deps.now().wall()));
        }
        entry.normal(spec.name(), "Started", "Started container " + spec.name());
        run.warnings().stream()
                .filter(entry::isFirstWarning)
                .forEach(warning -> entry.warning(spec.name(), "Degraded", warning));
        follow(entry, run, false);
    }

    /** Whether this start has made the pod Running for the first time. */
    private static boolean isLastFirstStart(PodState pod, Container started) {
        return started.role() == Container.Role.APP
                && pod.container(started.name()).starts() == 1
                && PodPhases.phase(pod) == PodPhases.Phase.RUNNING;
    }

    /** Takes charge of a run that the pod's state already has as an instance. */
    void follow(PodEntry entry, Run run, boolean adopted) {
        String name = run.id().container();
        entry.runs.put(name, run);
        run.ids().ifPresent(ids -> store.updateContainer(entry, name, it -> it.withLaterFacts(ids)));
        deps.attempt(entry.subject(), () -> entry.cgroups().running(run, adopted, deps.now()));
        store.whenDone(entry, run.watch(), end -> ended(entry, name, end), failure -> {
            ended(entry, name, new Run.End(OptionalInt.empty(), deps.now(), Failures.describe(failure)));
        });
    }

    private void ended(PodEntry entry, String name, Run.End end) {
        try {
            entry.cgroups().exited(name, end, deps.now());
        } catch (IOException | RuntimeException e) {
            entry.warning(name, "Failed", "Cannot tell whether it ran out of memory: " + Failures.describeAny(e));
        }
        // What a container writes as its termination message is meant for the status, and programs parse it.
        String lastWords = end.messageIsLog() ? store.sources.redact(entry.pod(), end.message()) : end.message();
        Exit exit = exitOf(entry.instance(name).orElseThrow(), end, lastWords);
        String message = "Container " + name + " exited with code " + exit.code() + " (" + exit.reason() + ")";
        if (exit.code() == 0 || entry.instance(name).flatMap(Instance::stop).isPresent()) {
            entry.normal(name, "Exited", message);
        } else {
            entry.warning(name, "Exited", message);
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
        BackOffTiming timing = entry.state().backOffTiming(store.config().backOff());
        boolean wasRestartingAll = PodPhases.isRestartingAll(entry.state());
        store.update(entry, state -> Restarts.afterExit(state, name, exit, timing, deps.now()));
        if (!wasRestartingAll && PodPhases.isRestartingAll(entry.state())) {
            entry.normal(
                    "Killing",
                    "Restarting all containers, by a rule of container " + name + " for exit code " + exit.code());
        }
        PodPhases.backOffUntil(entry.state(), name, timing).ifPresent(until -> {
            String wait = GoDuration.format(until.since(exit.finishedAt()));
            entry.warning(name, "BackOff", "CrashLoopBackOff: restarting container " + name + " in " + wait);
        });
    }
}
