package io.cglet.agent.pods;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Drives the node's pods toward what the sources want. One thread calls it, and none of its calls waits on a pod. */
public final class Reconciler {
    /** Between batches of this many pods the loop takes new events and answers clients. */
    private static final int PODS_PER_PASS = 16;

    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);

    /** For what can change with no event. */
    private static final Duration POLL = Duration.ofSeconds(10);

    private enum Mode {
        RUNNING,
        /** Every pod is being stopped and forgotten. */
        DRAINING,
        /** Every pod is being stopped, to start afresh after the reboot. */
        SHUTTING_DOWN
    }

    private final Dependencies deps;
    private final PodStore store;
    private final Managers managers;
    private final List<NodeMonitor> monitors;
    private final Disruptions disruptions;
    private final SandboxSteps sandboxes;
    private final Controllers controllers;
    private final SourceUpdates sources;

    private final Admitter admitter;
    private final PodSync podSync;
    private final Orphans orphans;
    private final Moment startedAt;
    private Consumer<NamespacedName> synced = pod -> {};
    private Mode mode = Mode.RUNNING;
    private Moment pollAt;
    private Optional<Moment> returnAt = Optional.empty();
    private Optional<Moment> admitAgainAt = Optional.empty();
    private Optional<Drain> drain = Optional.empty();

    /** Adopts what an earlier agent left. Nothing is written or started before the first pass. */
    public Reconciler(
            Dependencies deps, PodStore store, Managers managers, Disruptions disruptions, List<NodeMonitor> monitors)
            throws IOException {
        this.deps = deps;
        this.store = store;
        this.managers = managers;
        this.disruptions = disruptions;
        this.monitors = monitors;
        sandboxes = new SandboxSteps(deps, store, managers);
        Recovery recovery = new Recovery(deps, store, managers, sandboxes);
        Recreation recreation = new Recreation(deps, store, sandboxes);
        controllers = new Controllers(deps, store, sandboxes);
        sources = new SourceUpdates(deps, store, recovery, recreation, controllers);
        Assessor assessor = new Assessor(deps, store);
        Edits edits = new Edits(deps, store, assessor, sources, recreation);
        admitter = new Admitter(store, assessor, edits, disruptions, managers.resources());
        podSync = new PodSync(
                deps, store, managers.services(), sandboxes, new StopSteps(deps, store, managers), recreation);
        orphans = new Orphans(deps, store, managers);
        startedAt = deps.now();
        pollAt = startedAt;
        recovery.recover(startedAt);
    }

    /** Does the work that is due, and says when more will be. A part that fails holds up no other. */
    public Moment pass() {
        Moment now = deps.now();
        // First, or a pod whose exit is already known could be preempted or evicted, and so run again.
        store.deliverMessages();
        Moment next = orphans.collect(now);
        if (orphans.holdsBackStarts(now)) {
            return next;
        }
        if (!now.isBefore(pollAt)) {
            pollAt = now.plus(POLL);
            deps.attempt(deps.events().node(), () -> poll(now));
        }
        List<Optional<Moment>> wakeUps = new ArrayList<>();
        if (mode == Mode.RUNNING) {
            sources.syncControllers(now);
        }
        monitors.forEach(monitor -> wakeUps.add(orRetry(now, () -> Optional.of(monitor.sync(now)))));
        if (store.admissionDue || isDue(returnAt, now)) {
            returnAt = mode == Mode.RUNNING ? orRetry(now, () -> disruptions.bringBack(now)) : Optional.empty();
        }
        if (store.admissionDue || isDue(admitAgainAt, now)) {
            admitAgainAt = orRetry(now, () -> admit(now));
        }
        if (mode == Mode.SHUTTING_DOWN) {
            Shutdown.advance(store, now);
        }
        drain.ifPresent(Drain::advance);
        wakeUps.add(orRetry(now, () -> managers.cgroups().syncNode(now)));
        for (PodEntry entry : store.queue.takeDue(now, PODS_PER_PASS)) {
            podSync.syncPod(entry);
            synced.accept(entry.state().key());
        }
        store.endPass();
        drain.ifPresent(Drain::advance);
        wakeUps.add(controllers.nextSync(now).filter(any -> mode == Mode.RUNNING));
        wakeUps.addAll(
                List.of(returnAt, admitAgainAt, store.admissionDue ? Optional.of(now) : store.queue.nextDue(now)));
        return wakeUps.stream().flatMap(Optional::stream).reduce(Moment.earlier(next, pollAt), Moment::earlier);
    }

    private static boolean isDue(Optional<Moment> at, Moment now) {
        return at.filter(it -> !now.isBefore(it)).isPresent();
    }

    /** When the work wants to be done again, which is soon if it failed. */
    private Optional<Moment> orRetry(Moment now, Supplier<Optional<Moment>> work) {
        try {
            return work.get();
        } catch (RuntimeException e) {
            deps.failure("", e);
            return Optional.of(now.plus(AFTER_FAILURE));
        }
    }

    private Optional<Moment> admit(Moment now) {
        for (NamespacedName key : store.takeVacated()) {
            if (mode == Mode.RUNNING) {
                sources.addIfMissing(key, now);
            }
        }
        store.admissionDue = false;
        admitter.admit(now);

        return Optional.empty();
    }

    /** For a task on the loop that failed, and may have left its work half done. */
    public void resyncSoon() {
        store.resyncDue = true;
    }

    private void resync(Moment now) {
        store.resyncDue = false;
        store.admissionDue = true;
        store.all().forEach(store::wake);
        if (mode == Mode.RUNNING) {
            store.sources.all().forEach(source -> sources.take(source.snapshot(), true, now));
        }
    }

    /** Checks for what no event would tell of. */
    private void poll(Moment now) {
        if (store.resyncDue) {
            resync(now);
        }
        admitter.reconsiderRefusals();
        controllers.poll();

        for (PodEntry entry : store.all()) {
            entry.cgroups().poll(now);
            if ((entry.needsRefresh || entry.needsNames) && entry.sandbox.isPresent()) {
                store.wake(entry); // the last refresh failed
            }
        }
    }

    /** Give it each source's first snapshot before the first pass, which takes what no source names for an orphan. */
    public void offer(SourceSnapshot snapshot) {
        List<String> given = snapshot.node().hostIps();
        if (store.config().cluster().externalCloudProvider()
                && !given.isEmpty()
                && !given.equals(policy().addresses())) {
            store.setPolicy(policy().withAddresses(given));
        }
        if (mode == Mode.RUNNING) {
            sources.take(snapshot, false, deps.now());
        }
    }

    /** Sets who hears of each pod that may have changed or gone. It must not block. */
    public void afterEachSync(Consumer<NamespacedName> listener) {
        synced = listener;
    }

    /** Puts a new configuration in force. Running pods get its values in place. */
    public void reconfigure(NodePolicy policy) {
        store.setPolicy(policy);
        monitors.forEach(NodeMonitor::reconfigure);
    }

    /** Has every pod's count of OOM kills read. v1 gives a cgroup no notice of a kill for the machine's sake. */
    public void recountKills() {
        store.all().forEach(entry -> entry.cgroups().recountKills());
    }

    /** Any thread may ask. */
    public NodePolicy policy() {
        return store.policy();
    }

    /** The commands and views that concern single pods. */
    public PodQueries queries() {
        return new PodQueries(deps, store, managers.resources());
    }

    /** The commands and views that concern workloads. */
    public WorkloadQueries workloads() {
        return new WorkloadQueries(deps, store, controllers);
    }

    public Services services() {
        return managers.services();
    }

    /** Stops every pod gracefully and forgets it. */
    public void drain() {
        controllers.forgetAll();
        drain(false);
    }

    /** As {@link #drain}, but a pod that has finished is remembered, with its logs, and a later daemon does not rerun it. */
    public void drainUnfinished() {
        drain(true);
    }

    private void drain(boolean keepsFinished) {
        mode = Mode.DRAINING;
        drain = Optional.of(new Drain(deps, store, sandboxes, sources, keepsFinished));
    }

    /** Stops every pod gracefully, to start afresh under the next agent. */
    public void shutDown() {
        mode = Mode.SHUTTING_DOWN;
    }

    /** Cuts every grace period short. */
    public void killAll() {
        store.all().forEach(new StopSteps(deps, store, managers)::killAll);
    }

    /** Whether a drain or a shutdown has run its course. */
    public boolean hasStopped() {
        return switch (mode) {
            case RUNNING -> false;
            case DRAINING -> store.all().isEmpty();
            case SHUTTING_DOWN -> Shutdown.advance(store, deps.now());
        };
    }

    /** Saves what the last pass had not reached, for an agent that is about to end. */
    public void saveAll() {
        store.deliverMessages();
        store.all().forEach(entry -> podSync.save(entry, deps.now()));
        deps.attempt(deps.events().node(), () -> {
            controllers.saveAll();
            if (mode == Mode.DRAINING) {
                deps.workloads().retireAll();
            }
        });
    }

    public Moment startedAt() {
        return startedAt;
    }
}
