package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Everything outside the loop that it touches. Tests give it a simulated kernel, a fake runtime and a manual clock.
 *
 * @param departures hears of each pod that is forgotten, and must not block
 * @param loop runs a task on the loop's thread, and a pass after it
 * @param slow for work that may block for long, such as reclaiming memory
 */
public record Dependencies(
        Subtree subtree,
        Runtimes runtimes,
        ActionRunner actions,
        PodCheckpoints checkpoints,
        WorkloadCheckpoints workloads,
        EventLog events,
        Consumer<Departure> departures,
        Clock clock,
        Executor loop,
        Executor slow,
        Supplier<String> newUid) {
    public Cgroups cgroups() {
        return subtree.cgroups();
    }

    public Measurements measurements() {
        return events.measurements();
    }

    public Moment now() {
        return clock.now();
    }

    /** An event of the node's. */
    public void warning(String reason, String message) {
        events.warning(events.node(), reason, message);
    }

    /** For work of the node's that is tried again. */
    public void failure(String what, Throwable failure) {
        events.failure(events.node(), what, failure);
    }

    public ContainerRuntime runtimeOf(PodEntry entry) {
        return runtimes.of(entry.pod());
    }

    /** Says whether the work went through. What goes wrong with it, a bug included, is an event of its subject. */
    boolean attempt(Subject subject, Io.Task work) {
        try {
            work.run();
            return true;
        } catch (IOException | RuntimeException e) {
            events.failure(subject, "", e);
            return false;
        }
    }

    /** For work of the node's. That of one pod goes through {@link PodStore#whenDone}. */
    public <T> void onLoop(CompletableFuture<T> work, Consumer<T> done, Consumer<Throwable> failed) {
        Futures.whenDone(work, loop, done, failed);
    }
}
