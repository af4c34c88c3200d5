package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.source.ClusterPods;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Drives the node's pods toward what the sources want. One thread calls it, and none of its calls waits on a pod. */
public final class Reconciler {
    /** Between batches of this many pods the loop takes new events and answers clients. */
    private static final int PODS_PER_PASS = 16;

    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);

    private enum Mode {
        RUNNING,
        /** Every pod is being stopped and forgotten. */
        DRAINING,
        /** Every pod is being stopped, to start afresh after the reboot. */
        SHUTTING_DOWN
    }

    private final Dependencies deps;
    private final PodStore store;
    private final QosCgroupManager tiers;
    private final SourceUpdates intake;
    private final ClusterIntake clusterIntake;
    private final Admitter admitter;
    private final StopSteps stops;
    private final PodCgroupManager podCgroups;
    private final PodSync podSync;
    private final Orphans orphans;
    private final Disruptions disruptions;
    private final EvictionManager evictions;
    private Consumer<NamespacedName> turns = pod -> {};
    private Mode mode = Mode.RUNNING;
    private final Moment startedAt;
    private Moment pollAt;
    private Optional<Moment> returnAt = Optional.empty();
    private Optional<Moment> admitAgainAt = Optional.empty();
    private Optional<Drain> drain = Optional.empty();

    /** Adopts what an earlier agent left. Nothing is written or started before the first pass. */
    public Reconciler(Dependencies deps, NodePolicy policy, DesiredState desired) throws IOException {
        this.deps = deps;
        store = new PodStore(deps, policy);
        tiers = new QosCgroupManager(deps, store);
        podCgroups = new PodCgroupManager(deps);
        StartSteps starts = new StartSteps(deps, store, tiers, podCgroups);
        Recovery recovery = new Recovery(deps, store, starts);
        intake = new SourceUpdates(deps, store, recovery);
        clusterIntake = new ClusterIntake(deps, store, intake);
        stops = new StopSteps(deps, store);
        disruptions = new Disruptions(deps, store, stops);
        admitter = new Admitter(deps, store, intake, disruptions);
        evictions = new EvictionManager(deps, store, disruptions);

        podSync = new PodSync(deps, store, podCgroups, starts, stops);
        orphans = new Orphans(deps, store);
        Moment now = deps.clock().now();
        startedAt = now;
        pollAt = now;
        recovery.recover(now);
        intake.takeAll(desired, now);
    }

    /** Does the work that is due, and says when more will be. A part that fails holds up no other. */
    public Moment pass() {
        Moment now = deps.clock().now();
        Moment next = orphans.collect(now);
        if (orphans.holdsBackStarts(now)) {
            return next;
        }
        if (!now.isBefore(pollAt)) {
            pollAt = now.plus(ManagedCgroups.POLL);
            deps.attempt(deps.events().node(), () -> poll(now));
        }
        Optional<Moment> pressureAt = orRetry(now, () -> Optional.of(evictions.look(now)));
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
        Optional<Moment> tiersAt = orRetry(now, () -> {
            Optional<Moment> at = tiers.keep(now);
            evictions.listen();
            return at;
        });
        for (PodEntry entry : store.takeDue(now, PODS_PER_PASS)) {
            podSync.run(entry);
            turns.accept(entry.state.key());
        }
        store.endPass();
        drain.ifPresent(Drain::advance);
        Optional<Moment> storageAt = orRetry(now, () -> evictions.checkStorageLimits(now));
        return Stream.of(tiersAt, pressureAt, storageAt, returnAt, admitAgainAt, store.nextDue(now))
                .flatMap(Optional::stream)
                .reduce(Moment.earlier(next, pollAt), Moment::earlier);
    }

    private static boolean isDue(Optional<Moment> at, Moment now) {
        return at.filter(it -> !now.isBefore(it)).isPresent();
    }

    /** When the work wants to be done again, which is soon if it failed. */
    private Optional<Moment> orRetry(Moment now, Supplier<Optional<Moment>> work) {
        try {
            return work.get();
        } catch (RuntimeException e) {
            deps.report(deps.events().node(), e);
            return Optional.of(now.plus(AFTER_FAILURE));
        }
    }

    private Optional<Moment> admit(Moment now) {
        for (NamespacedName key : store.takeVacated()) {
            if (mode == Mode.RUNNING) {
                intake.addIfMissing(key, now);
                clusterIntake.addIfMissing(key, now);
            }
        }
        store.admissionDue = false;
        admitter.admit(now);
        tiers.replan();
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
            intake.takeAll(store.desired, now);
            clusterIntake.take(store.cluster, now);
        }
    }

    /** Looks for what no event would tell of. */
    private void poll(Moment now) {
        if (store.resyncDue) {
            resync(now);
        }
        admitter.reconsiderRefusals();
        if (!deps.cgroups().version().signalsEveryOomKill()) {
            recountKills();
        }
        for (PodEntry entry : store.all()) {
            if (podCgroups.mayHaveStrays(entry)) {
                entry.kept.lookBy(now);
                store.wake(entry);
            }
            if (entry.volumesStale && entry.sandbox.isPresent()) {
                store.wake(entry); // the last refresh failed
            }
        }
    }

    public void offer(DesiredState desired) {
        if (mode == Mode.RUNNING) {
            intake.take(desired, deps.clock().now());
        }
    }

    /** Says, before the first pass, that a cluster will name pods too. */
    public void expectCluster() {
        orphans.expectCluster();
    }

    public void offer(ClusterPods cluster) {
        if (mode == Mode.RUNNING) {
            clusterIntake.take(cluster, deps.clock().now());
        }
    }

    /** Sets who hears of each pod that may have changed or gone. It must not block. */
    public void afterEachSync(Consumer<NamespacedName> listener) {
        turns = listener;
    }

    /** Puts a new configuration in force. Running pods get its values in place. */
    public void reconfigure(NodePolicy policy) {
        store.policy = policy;
        evictions.reconfigure();
        store.configureImages();
        store.admissionDue = true;
        for (PodEntry entry : store.all()) {
            entry.plan = policy.planner().planPod(entry.state.pod());
            entry.assessment = Optional.empty();
            store.wake(entry);
        }
    }

    /** Has every pod's count of OOM kills read. v1 gives a cgroup no notice of a kill for the machine's sake. */
    public void recountKills() {
        store.all().forEach(entry -> entry.kept.signal(CgroupSignal.COUNTERS_ROSE));
    }

    public NodePolicy policy() {
        return store.policy;
    }

    /** The commands and views that concern single pods. */
    public PodQueries queries() {
        return new PodQueries(deps, store);
    }

    /** Stops every pod gracefully and forgets it. */
    public void drain() {
        drain(false);
    }

    /** As {@link #drain}, but a pod that has finished is remembered, with its logs, and a later daemon does not rerun it. */
    public void drainUnfinished() {
        drain(true);
    }

    private void drain(boolean keepsFinished) {
        mode = Mode.DRAINING;
        drain = Optional.of(new Drain(deps, store, intake, keepsFinished));
    }

    /** Stops every pod gracefully, to start afresh under the next agent. */
    public void shutDown() {
        mode = Mode.SHUTTING_DOWN;
    }

    /** Cuts every grace period short. */
    public void killAll() {
        for (PodEntry entry : store.all()) {
            for (String container : entry.runs.keySet()) {
                try {
                    stops.killNow(entry, container);
                } catch (IOException e) {
                    deps.events().warning(entry.subject(container), "FailedSync", Failures.describe(e));
                }
            }
        }
    }

    /** Whether a drain or a shutdown has run its course. */
    public boolean hasStopped() {
        return switch (mode) {
            case RUNNING -> false;
            case DRAINING -> store.all().isEmpty();
            case SHUTTING_DOWN -> Shutdown.advance(store, deps.clock().now());
        };
    }

    /** Saves what the last pass had not reached, for an agent that is about to end. */
    public void saveAll() {
        store.all().forEach(entry -> podSync.save(entry, deps.clock().now()));
    }

    public Moment startedAt() {
        return startedAt;
    }
}
