package io.cglet.agent.reconcile;

import io.cglet.agent.api.PodKey;
import io.cglet.agent.source.ClusterPods;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.CgroupSignal;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Drives the node's pods toward what the sources want. One thread calls it, and none of its calls waits on a pod. */
public final class Reconciler {
    /** Between batches of this many pods the loop takes new events and answers clients. */
    private static final int PODS_PER_PASS = 16;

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

    /** Adopts what an earlier agent left. Nothing is written or started before the first pass. */
    public Reconciler(Surroundings world, NodePolicy policy, DesiredState desired) throws IOException {
        this.world = world;
        table = new PodTable(world, policy);
        tiers = new Tiers(world, table);
        intake = new Intake(world, table);
        clusterIntake = new ClusterIntake(world, table, intake);
        stops = new StopSteps(world, table);
        disruptions = new Disruptions(world, table, stops);
        admitter = new Admitter(world, table, intake, disruptions);
        evictor = new Evictor(world, table, disruptions);
        enforcer = new Enforcer(world);
        StartSteps starts = new StartSteps(world, table, tiers, enforcer);
        podPass = new PodPass(world, table, enforcer, starts, stops);
        orphans = new Orphans(world, table);
        Moment now = world.clock().now();
        startedAt = now;
        patrolAt = now;
        new Recovery(world, table, starts).recover(desired, now);
        intake.take(desired, now);
    }

    /** Does the work that is due, and says when more will be. */
    public Moment pass() {
        Moment now = world.clock().now();
        Moment next = orphans.collect(now);
        if (orphans.holdsBackStarts(now)) {
            return next;
        }
        if (!now.isBefore(patrolAt)) {
            patrolAt = now.plus(KeptCgroups.PATROL);
            patrol(now);
        }
        Moment pressureAt = evictor.look(now);
        if (table.roomChanged || returnAt.filter(at -> !now.isBefore(at)).isPresent()) {
            returnAt = mode == Mode.RUNNING ? disruptions.bringBack(now) : Optional.empty();
        }
        if (table.roomChanged) {
            for (PodKey key : table.takeVacated()) {
                if (mode == Mode.RUNNING) {
                    intake.addIfMissing(key, now);
                    clusterIntake.addIfMissing(key, now);
                }
            }
            table.roomChanged = false;
            admitter.admit(now);
            tiers.replan();
        }
        if (mode == Mode.SHUTTING_DOWN) {
            Shutdown.advance(table, now);
        }
        Optional<Moment> tiersAt = tiers.keep(now);
        evictor.listen();
        for (PodEntry entry : table.takeDue(now, PODS_PER_PASS)) {
            podPass.run(entry);
            turns.accept(entry.state.key());
        }
        table.endPass();
        return Stream.of(
                        tiersAt, Optional.of(pressureAt), evictor.checkStorageLimits(now), returnAt, table.nextDue(now))
                .flatMap(Optional::stream)
                .reduce(Moment.earlier(next, patrolAt), Moment::earlier);
    }

    /** Looks for what no event would tell of. */
    private void patrol(Moment now) {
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
        mode = Mode.DRAINING;
        table.draining = true;
        table.all().forEach(entry -> intake.remove(entry, world.clock().now()));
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
