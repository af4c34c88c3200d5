package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.PodKey;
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

    private final Surroundings world;
    private final PodTable table;
    private final Tiers tiers;
    private final Intake intake;
    private final ClusterIntake clusterIntake;
    private final Admitter admitter;
    private final StopSteps stops;
    private final Enforcer enforcer;
    private final PodPass podPass;
    private final Orphans orphans;
    private final Disruptions disruptions;
    private final Evictor evictor;
    private Consumer<PodKey> turns = pod -> {};
    private Mode mode = Mode.RUNNING;
    private final Moment startedAt;
    private Moment patrolAt;
    private Optional<Moment> returnAt = Optional.empty();
    private Optional<Moment> admitAgainAt = Optional.empty();
    private Optional<Drain> drain = Optional.empty();

    /** Adopts what an earlier agent left. Nothing is written or started before the first pass. */
    public Reconciler(Surroundings world, NodePolicy policy, DesiredState desired) throws IOException {
        this.world = world;
        table = new PodTable(world, policy);
        tiers = new Tiers(world, table);
        enforcer = new Enforcer(world);
        StartSteps starts = new StartSteps(world, table, tiers, enforcer);
        Recovery recovery = new Recovery(world, table, starts);
        intake = new Intake(world, table, recovery);
        clusterIntake = new ClusterIntake(world, table, intake);
        stops = new StopSteps(world, table);
        disruptions = new Disruptions(world, table, stops);
        admitter = new Admitter(world, table, intake, disruptions);
        evictor = new Evictor(world, table, disruptions);

        podPass = new PodPass(world, table, enforcer, starts, stops);
        orphans = new Orphans(world, table);
        Moment now = world.clock().now();
        startedAt = now;
        patrolAt = now;
        recovery.recover(now);
        intake.takeAll(desired, now);
    }

    /** Does the work that is due, and says when more will be. A part that fails holds up no other. */
    public Moment pass() {
        Moment now = world.clock().now();
        Moment next = orphans.collect(now);
        if (orphans.holdsBackStarts(now)) {
            return next;
        }
        if (!now.isBefore(patrolAt)) {
            patrolAt = now.plus(KeptCgroups.PATROL);
            world.attempt(world.events().node(), () -> patrol(now));
        }
        Optional<Moment> pressureAt = orRetry(now, () -> Optional.of(evictor.look(now)));
        if (table.roomChanged || isDue(returnAt, now)) {
            returnAt = mode == Mode.RUNNING ? orRetry(now, () -> disruptions.bringBack(now)) : Optional.empty();
        }
        if (table.roomChanged || isDue(admitAgainAt, now)) {
            admitAgainAt = orRetry(now, () -> admit(now));
        }
        if (mode == Mode.SHUTTING_DOWN) {
            Shutdown.advance(table, now);
        }
        drain.ifPresent(Drain::advance);
        Optional<Moment> tiersAt = orRetry(now, () -> {
            Optional<Moment> at = tiers.keep(now);
            evictor.listen();
            return at;
        });
        for (PodEntry entry : table.takeDue(now, PODS_PER_PASS)) {
            podPass.run(entry);
            turns.accept(entry.state.key());
        }
        table.endPass();
        drain.ifPresent(Drain::advance);
        Optional<Moment> storageAt = orRetry(now, () -> evictor.checkStorageLimits(now));
        return Stream.of(tiersAt, pressureAt, storageAt, returnAt, admitAgainAt, table.nextDue(now))
                .flatMap(Optional::stream)
                .reduce(Moment.earlier(next, patrolAt), Moment::earlier);
    }

    private static boolean isDue(Optional<Moment> at, Moment now) {
        return at.filter(it -> !now.isBefore(it)).isPresent();
    }

    /** When the work wants to be done again, which is soon if it failed. */
    private Optional<Moment> orRetry(Moment now, Supplier<Optional<Moment>> work) {
        try {
            return work.get();
        } catch (RuntimeException e) {
            world.report(world.events().node(), e);
            return Optional.of(now.plus(AFTER_FAILURE));
        }
    }

    private Optional<Moment> admit(Moment now) {
        for (PodKey key : table.takeVacated()) {
            if (mode == Mode.RUNNING) {
                intake.addIfMissing(key, now);
                clusterIntake.addIfMissing(key, now);
            }
        }
        table.roomChanged = false;
        admitter.admit(now);
        tiers.replan();
        return Optional.empty();
    }

    /** For a task on the loop that failed, and may have left its work half done. */
    public void resyncSoon() {
        table.resyncDue = true;
    }

    private void resync(Moment now) {
        table.resyncDue = false;
        table.roomChanged = true;
        table.all().forEach(table::wake);
        if (mode == Mode.RUNNING) {
            intake.takeAll(table.desired, now);
            clusterIntake.take(table.cluster, now);
        }
    }

    /** Looks for what no event would tell of. */
    private void patrol(Moment now) {
        if (table.resyncDue) {
            resync(now);
        }
        admitter.reconsiderRefusals();
        if (!world.cgroups().version().signalsEveryOomKill()) {
            recountKills();
        }
        for (PodEntry entry : table.all()) {
            if (enforcer.mayHaveStrays(entry)) {
                entry.kept.lookBy(now);
                table.wake(entry);
            }
            if (entry.volumesStale && entry.sandbox.isPresent()) {
                table.wake(entry); // the last refresh failed
            }
        }
    }

    public void offer(DesiredState desired) {
        if (mode == Mode.RUNNING) {
            intake.take(desired, world.clock().now());
        }
    }

    /** Says, before the first pass, that a cluster will name pods too. */
    public void expectCluster() {
        orphans.expectCluster();
    }

    public void offer(ClusterPods cluster) {
        if (mode == Mode.RUNNING) {
            clusterIntake.take(cluster, world.clock().now());
        }
    }

    /** Sets who hears of each pod that may have changed or gone. It must not block. */
    public void afterEachTurn(Consumer<PodKey> listener) {
        turns = listener;
    }

    /** Puts a new configuration in force. Running pods get its values in place. */
    public void reconfigure(NodePolicy policy) {
        table.policy = policy;
        evictor.reconfigure();
        table.configureImages();
        table.roomChanged = true;
        for (PodEntry entry : table.all()) {
            entry.plan = policy.planner().planPod(entry.state.pod());
            entry.assessment = Optional.empty();
            table.wake(entry);
        }
    }

    /** Has every pod's count of OOM kills read. v1 gives a cgroup no notice of a kill for the machine's sake. */
    public void recountKills() {
        table.all().forEach(entry -> entry.kept.signal(CgroupSignal.COUNTERS_ROSE));
    }

    public NodePolicy policy() {
        return table.policy;
    }

    /** The commands and views that concern single pods. */
    public PodDesk desk() {
        return new PodDesk(world, table);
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
        drain = Optional.of(new Drain(world, table, intake, keepsFinished));
    }

    /** Stops every pod gracefully, to start afresh under the next agent. */
    public void shutDown() {
        mode = Mode.SHUTTING_DOWN;
    }

    /** Cuts every grace period short. */
    public void killAll() {
        for (PodEntry entry : table.all()) {
            for (String container : entry.runs.keySet()) {
                try {
                    stops.killNow(entry, container);
                } catch (IOException e) {
                    world.events().warning(entry.subject(container), "FailedSync", Failures.describe(e));
                }
            }
        }
    }

    /** Whether a drain or a shutdown has run its course. */
    public boolean hasStopped() {
        return switch (mode) {
            case RUNNING -> false;
            case DRAINING -> table.all().isEmpty();
            case SHUTTING_DOWN -> Shutdown.advance(table, world.clock().now());
        };
    }

    /** Saves what the last pass had not reached, for an agent that is about to end. */
    public void saveAll() {
        table.all().forEach(entry -> podPass.save(entry, world.clock().now()));
    }

    public Moment startedAt() {
        return startedAt;
    }
}
