package io.cglet.agent.pods;

import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Probe;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.pods.PendingActions.Limit;
import io.cglet.agent.policy.environment.Environment;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.ProbeKind;
import io.cglet.agent.policy.lifecycle.ProbeRun;
import io.cglet.agent.policy.lifecycle.Step;
import io.cglet.agent.policy.lifecycle.Stop;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Carries out hooks and probes, and acts on what they say. */
record HealthSteps(Dependencies deps, PodStore store) {
    /** How often a kubelet tries a probe that cannot be run, before it waits for the next period. */
    private static final int PROBE_TRIES = 3;

    private static final Duration HOOK_AGAIN_AFTER = Duration.ofSeconds(1);
    private static final Duration RUNNER_IS_STUCK_AFTER = Duration.ofMinutes(1);

    void runPostStart(PodEntry entry, Step step, Moment now) {
        String name = step.container();
        Container spec = entry.state().specOfRunning(name).orElseThrow();
        store.updateInstance(entry, name, it -> it.at(Instance.Stage.HOOK_RUNNING));
        runHook(entry, step, spec.lifecycle().postStart(), now, outcome -> {
            if (outcome.passed()) {
                store.updateInstance(entry, name, it -> it.pastHook(spec));
            } else {
                warn(entry, name, "FailedPostStartHook", "PostStartHook failed: " + outcome.detail());
                stopAsUnhealthy(entry, spec, Optional.empty(), "Container " + name + " failed its postStart hook");
            }
        });
    }

    void runPreStop(PodEntry entry, Step step, Moment now) {
        String name = step.container();
        store.advanceStop(entry, name, Stop.Stage.HOOK_RUNNING, now);
        Optional<Container> spec = entry.state().specOfRunning(name);
        Optional<Action> hook = spec.flatMap(it -> it.lifecycle().preStop());
        runHook(entry, step, hook, now, outcome -> {
            if (!outcome.passed()) {
                warn(entry, name, "FailedPreStopHook", "PreStopHook failed: " + outcome.detail());
            }
            store.advanceStop(entry, name, Stop.Stage.SIGNAL_DUE, deps.now());
        });
    }

    private void runHook(PodEntry entry, Step step, Optional<Action> hook, Moment now, Consumer<Outcome> then) {
        if (hook.isEmpty()) {
            then.accept(Outcome.PASSED); // two edits in quick succession can take away the spec that had it
        } else if (hook.get() instanceof Action.Sleep sleep) {
            sleep(entry, step, now.plus(sleep.duration()), then);
        } else {
            await(entry, step, begin(entry, step, hook.get(), Optional.empty()), Optional.empty(), outcome -> {
                if (outcome.result() == Outcome.Result.ERRORED) {
                    // Failing the hook would kill a container for a shortage of the agent's.
                    warn(entry, step.container(), "HookDelayed", "Cannot run the hook yet: " + outcome.detail());
                    Moment again = deps.now().plus(HOOK_AGAIN_AFTER);
                    sleep(entry, step, again, any -> runHook(entry, step, hook, again, then));
                    return;
                }
                if (outcome.result() == Outcome.Result.WARNING) {
                    warn(entry, step.container(), "LifecycleHTTPFallback", outcome.detail());
                }
                then.accept(outcome);
            });
        }
    }

    private static void sleep(PodEntry entry, Step step, Moment until, Consumer<Outcome> then) {
        entry.actions.add(step, new CompletableFuture<>(), Optional.of(new Limit(until, Outcome.PASSED)), then);
    }

    private CompletableFuture<Outcome> begin(PodEntry entry, Step step, Action action, Optional<Duration> timeout) {
        Optional<Container> spec = entry.state().specOfRunning(step.container());
        Run run = entry.runs().get(step.container());
        if (spec.isEmpty() || run == null) { // between two tries
            return CompletableFuture.completedFuture(Outcome.errored("the container's spec or run has gone"));
        }
        String nodeAddress = store.policy().address();
        return deps.actions().run(new ActionRequest(action, spec.get(), run, nodeAddress, timeout));
    }

    private void await(
            PodEntry entry, Step step, CompletableFuture<Outcome> work, Optional<Limit> limit, Consumer<Outcome> then) {
        entry.actions.add(step, work, limit, then);
        store.whenDone(entry, work, collectedBySync -> {}, cancelled -> {});
    }

    void probe(PodEntry entry, Step step, ProbeKind kind, Moment now) {
        Container spec = entry.state().specOfRunning(step.container()).orElseThrow();
        Probe probe = kind.of(spec).orElseThrow();
        ProbeRun.Key key = new ProbeRun.Key(spec.name(), kind);
        Optional<ProbeRun> before = Optional.ofNullable(entry.probes.get(key));
        ProbeRun begun = ProbeRun.begun(before, now);
        entry.probes.put(key, begun);
        Action action = probe.action() instanceof Action.Exec exec
                ? new Action.Exec(Environment.expandStatic(exec.command(), spec))
                : probe.action();
        boolean mayFail = before.isEmpty() && isFirstEarly(kind, probe, spec);
        long start = System.nanoTime();
        tryProbe(entry, step, action, probe.timeout(), PROBE_TRIES, outcome -> {
            measure(entry, key, outcome, start);
            report(entry, spec.name(), kind, outcome);
            if (outcome.result() == Outcome.Result.ERRORED || (mayFail && !outcome.passed())) {
                entry.probes.put(key, begun.uncounted());
                return;
            }
            ProbeRun result = begun.finished(outcome.passed());
            entry.probes.put(key, result);
            if (result.isDecisive(probe)) {
                act(entry, spec, kind, outcome.passed());
            }
        });
    }

    /**
     * Whether the first probe comes as soon as it may, where a kubelet's comes up to a period later. Counting its failure would
     * kill a container that needs all of the {@code failureThreshold} periods that its author gave it.
     */
    private static boolean isFirstEarly(ProbeKind kind, Probe probe, Container spec) {
        return kind != ProbeKind.READINESS
                && (spec.startupProbe().isPresent() || !probe.initialDelay().isZero());
    }

    private void tryProbe(
            PodEntry entry, Step step, Action action, Duration timeout, int tries, Consumer<Outcome> then) {
        Moment start = deps.now();
        Limit limit = action instanceof Action.Exec
                ? new Limit(start.plus(timeout), Outcome.failed("timed out after " + GoDuration.format(timeout)))
                // The runner keeps the timeout, at each of a host pod's two addresses.
                : new Limit(
                        start.plus(timeout.multipliedBy(2)).plus(RUNNER_IS_STUCK_AFTER),
                        Outcome.errored("the agent did not get to run it"));

        await(entry, step, begin(entry, step, action, Optional.of(timeout)), Optional.of(limit), outcome -> {
            if (outcome.result() == Outcome.Result.ERRORED && tries > 1) {
                tryProbe(entry, step, action, timeout, tries - 1, then);
            } else if (outcome.result() == Outcome.Result.FAILED && action instanceof Action.Exec) {
                // A runtime that is down or hangs says nothing of the container.
                CompletableFuture<Outcome> checked = deps.runtimeOf(entry)
                        .hasAnsweredSince(start)
                        .thenApply(yes -> yes ? outcome : Outcome.errored("the container runtime does not answer"));
                await(entry, step, checked, Optional.empty(), then);
            } else {
                then.accept(outcome);
            }
        });
    }

    private void measure(PodEntry entry, ProbeRun.Key probe, Outcome outcome, long startNanos) {
        NamespacedName pod = entry.state().key();
        String type = probe.kind().toString();
        String result = switch (outcome.result()) {
            case PASSED, WARNING -> "successful";
            case FAILED -> "failed";
            case ERRORED -> "unknown";
        };
        deps.measurements()
                .count(Measure.PROBES, pod.namespace(), pod.name(), probe.container(), type, entry.uid(), result);
        if (outcome.result() != Outcome.Result.FAILED) {
            deps.measurements()
                    .observeSince(
                            Measure.PROBE_DURATION, startNanos, pod.namespace(), pod.name(), probe.container(), type);
        }
    }

    private void report(PodEntry entry, String container, ProbeKind kind, Outcome outcome) {
        String detail = outcome.detail();
        switch (outcome.result()) {
            case PASSED -> {}
            case WARNING -> warn(entry, container, "ProbeWarning", kind + " probe warning: " + detail);
            case FAILED -> warn(entry, container, "Unhealthy", kind + " probe failed: " + detail);
            case ERRORED ->
                warn(entry, container, "Unhealthy", kind + " probe errored and resulted in unknown state: " + detail);
        }
    }

    private void act(PodEntry entry, Container spec, ProbeKind kind, boolean passed) {
        if (kind == ProbeKind.READINESS) {
            store.updateInstance(entry, spec.name(), it -> it.withReadiness(passed));
        } else if (!passed) {
            String why =
                    "Container " + spec.name() + " failed " + kind.toString().toLowerCase(Locale.ROOT) + " probe";
            stopAsUnhealthy(entry, spec, kind.of(spec).flatMap(Probe::terminationGracePeriod), why);
        } else if (kind == ProbeKind.STARTUP) {
            store.updateInstance(entry, spec.name(), it -> it.at(Instance.Stage.STARTED));
        }
    }

    private void stopAsUnhealthy(PodEntry entry, Container spec, Optional<Duration> ownGrace, String why) {
        if (entry.instance(spec.name()).flatMap(Instance::stop).isPresent()) {
            return;
        }
        PodSpec pod = entry.pod().spec();
        Stop stop = Stop.begin(Optional.of(spec), deps.now(), ownGrace.orElse(pod.terminationGracePeriod()), true);
        store.updateInstance(entry, spec.name(), it -> it.withStop(stop));
        boolean restarts = pod.restartPolicyOf(spec) != RestartPolicy.NEVER;
        entry.normal(spec.name(), "Killing", why + (restarts ? ", will be restarted" : ""));
    }

    private void warn(PodEntry entry, String container, String reason, String message) {
        entry.warning(container, reason, store.sources.redact(entry.pod(), message));
    }
}
