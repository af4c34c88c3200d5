package io.cglet.agent.reconcile;

import io.cglet.agent.api.Action;
import io.cglet.agent.api.Container;
import io.cglet.agent.api.GoDuration;
import io.cglet.agent.api.PodSpec;
import io.cglet.agent.api.Probe;
import io.cglet.agent.api.RestartPolicy;
import io.cglet.agent.environment.Environment;
import io.cglet.agent.lifecycle.Instance;
import io.cglet.agent.lifecycle.ProbeKind;
import io.cglet.agent.lifecycle.ProbeRun;
import io.cglet.agent.lifecycle.Step;
import io.cglet.agent.lifecycle.Stop;
import io.cglet.agent.probe.Outcome;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Carries out hooks and probes, and acts on what they say. */
final class HealthSteps {
    private final Surroundings world;
    private final PodTable table;

    HealthSteps(Surroundings world, PodTable table) {
        this.world = world;
        this.table = table;
    }

    void runPostStart(PodEntry entry, Step step, Moment now) {
        String name = step.container();
        Container spec = entry.state.specOfRunning(name).orElseThrow();
        entry.updateInstance(name, it -> it.at(Instance.Stage.HOOK_RUNNING));
        runHook(entry, step, spec.lifecycle().postStart(), now, outcome -> {
            if (outcome.passed()) {
                entry.updateInstance(name, it -> it.pastHook(spec));
            } else {
                warn(entry, name, "FailedPostStartHook", "PostStartHook failed: " + outcome.detail());
                stopAsUnhealthy(entry, spec, Optional.empty(), "Container " + name + " failed its postStart hook");
            }
        });
    }

    void runPreStop(PodEntry entry, Step step, Moment now) {
        String name = step.container();
        advanceStop(entry, name, Stop.Stage.HOOK_RUNNING, now);
        Optional<Action> hook =
                entry.state.specOfRunning(name).flatMap(spec -> spec.lifecycle().preStop());
        runHook(entry, step, hook, now, outcome -> {
            if (!outcome.passed()) {
                warn(entry, name, "FailedPreStopHook", "PreStopHook failed: " + outcome.detail());
            }
            advanceStop(entry, name, Stop.Stage.SIGNAL_DUE, world.clock().now());
        });
    }

    static void advanceStop(PodEntry entry, String name, Stop.Stage stage, Moment now) {
        entry.updateInstance(name, it -> it.withStop(it.stop().orElseThrow().at(stage, now)));
    }

    private void runHook(PodEntry entry, Step step, Optional<Action> hook, Moment now, Consumer<Outcome> then) {
        if (hook.isEmpty()) {
            then.accept(Outcome.PASSED); // two edits in quick succession can take away the spec that had it
        } else if (hook.get() instanceof Action.Sleep sleep) {
            PendingActions.Limit wakeUp = new PendingActions.Limit(now.plus(sleep.duration()), Outcome.PASSED);
            entry.actions.add(step, new CompletableFuture<>(), Optional.of(wakeUp), then);
        } else {
            begin(entry, step, hook.get(), Optional.empty(), then);
        }
    }

    private void begin(
            PodEntry entry, Step step, Action action, Optional<PendingActions.Limit> limit, Consumer<Outcome> then) {
        Container spec = entry.state.specOfRunning(step.container()).orElseThrow();
        Run run = Objects.requireNonNull(entry.runs.get(step.container()));
        CompletableFuture<Outcome> work = world.actions().run(action, spec, run);
        entry.actions.add(step, work, limit, then);
        world.onLoop(work, outcome -> table.wake(entry), cancelled -> {});
    }

    void probe(PodEntry entry, Step step, ProbeKind kind, Moment now) {
        Container spec = entry.state.specOfRunning(step.container()).orElseThrow();
        Probe probe = kind.of(spec).orElseThrow();
        ProbeRun.Key key = new ProbeRun.Key(spec.name(), kind);
        ProbeRun begun = ProbeRun.begun(Optional.ofNullable(entry.probes.get(key)), now);
        entry.probes.put(key, begun);
        Action action = probe.action() instanceof Action.Exec exec
                ? new Action.Exec(Environment.expandStatic(exec.command(), spec))
                : probe.action();
        PendingActions.Limit timeout = new PendingActions.Limit(
                now.plus(probe.timeout()), Outcome.failed("timed out after " + GoDuration.format(probe.timeout())));
        Consumer<Outcome> count = outcome -> {
            ProbeRun result = begun.finished(outcome.passed());
            entry.probes.put(key, result);
            if (!outcome.passed()) {
                warn(entry, spec.name(), "Unhealthy", kind + " probe failed: " + outcome.detail());
            }
            if (result.isDecisive(probe)) {
                act(entry, spec, kind, outcome.passed());
            }
        };
        Optional<ImageRuntime> goBetween =
                world.runtimes().imagesFor(entry.state.pod()).filter(any -> action instanceof Action.Exec);
        begin(entry, step, action, Optional.of(timeout), outcome -> {
            if (outcome.passed() || goBetween.isEmpty()) {
                count.accept(outcome);
                return;
            }
            // A runtime that is down or hangs says nothing of the container.
            CompletableFuture<Outcome> answered =
                    goBetween.get().hasAnsweredSince(now).thenApply(yes -> new Outcome(yes, ""));
            entry.actions.add(step, answered, Optional.empty(), runtime -> {
                if (runtime.passed()) {
                    count.accept(outcome);
                } else {
                    entry.probes.put(key, begun.uncounted());
                }
            });
            world.onLoop(answered, any -> table.wake(entry), cancelled -> {});
        });
    }

    private void act(PodEntry entry, Container spec, ProbeKind kind, boolean passed) {
        if (kind == ProbeKind.READINESS) {
            entry.updateInstance(spec.name(), it -> it.withReadiness(passed));
        } else if (!passed) {
            stopAsUnhealthy(
                    entry,
                    spec,
                    kind.of(spec).flatMap(Probe::terminationGracePeriod),
                    "Container " + spec.name() + " failed " + kind.toString().toLowerCase(Locale.ROOT) + " probe");
        } else if (kind == ProbeKind.STARTUP) {
            entry.updateInstance(spec.name(), it -> it.at(Instance.Stage.STARTED));
        }
    }

    private void stopAsUnhealthy(PodEntry entry, Container spec, Optional<Duration> ownGrace, String why) {
        if (entry.instance(spec.name()).flatMap(Instance::stop).isPresent()) {
            return;
        }
        PodSpec pod = entry.state.pod().spec();
        Stop stop =
                Stop.begin(Optional.of(spec), world.clock().now(), ownGrace.orElse(pod.terminationGracePeriod()), true);
        entry.updateInstance(spec.name(), it -> it.withStop(stop));
        boolean restarts = spec.isSidecar() || pod.restartPolicy() != RestartPolicy.NEVER;
        world.events().normal(entry.subject(spec.name()), "Killing", why + (restarts ? ", will be restarted" : ""));
    }

    private void warn(PodEntry entry, String container, String reason, String message) {
        world.events().warning(entry.subject(container), reason, table.redact(entry, message));
    }
}
