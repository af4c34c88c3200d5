package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.managers.eviction.Sensors;
import io.cglet.agent.managers.probe.ActionRunner;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Everything outside the reconciler that it touches. Tests give it a simulated kernel, a fake runtime and a manual clock.
 *
 * @param departures hears of each pod that is forgotten, and must not block
 * @param loop runs a task on the reconciler's thread, and a pass after it
 * @param slow for work that may block for long, such as reclaiming memory
 * @param evictsByDefault whether thresholds that the configuration does not name count
 */
public record Dependencies(
        Subtree subtree,
        Runtimes runtimes,
        ActionRunner actions,
        PodCheckpoints checkpoints,
        EventLog events,
        OomRecorder kills,
        Consumer<Departure> departures,
        Clock clock,
        Executor loop,
        Executor slow,
        Supplier<String> newUid,
        Sensors sensors,
        boolean evictsByDefault) {

    Cgroups cgroups() {
        return subtree.cgroups();
    }

    CgroupLayout layout() {
        return new CgroupLayout(subtree.root());
    }

    /** Says whether the work went through. What goes wrong with it, a bug included, is an event of its subject. */
    boolean attempt(Subject subject, Io.Task work) {
        try {
            work.run();
            return true;
        } catch (IOException | RuntimeException e) {
            report(subject, e);
            return false;
        }
    }

    void report(Subject subject, Exception failure) {
        events.warning(subject, "FailedSync", Failures.describeAny(failure));
    }

    /** Runs a task on the loop once systemd knows what was written, which is at once unless the cgroups are its units. */
    void whenSettled(Runnable task) {
        CompletableFuture<Void> settled = subtree.settled();
        if (settled.isDone()) {
            task.run();
        } else {
            onLoop(settled, nothing -> task.run(), failure -> task.run());
        }
    }

    /** Hands the result of work done elsewhere, or its failure, to the loop. */
    <T> void onLoop(CompletableFuture<T> work, Consumer<T> done, Consumer<Throwable> failed) {
        var unused = work.whenComplete((result, failure) -> loop.execute(() -> {
            if (failure == null) {
                done.accept(result);
            } else {
                failed.accept(failure);
            }
        }));
    }
}
