package io.cglet.agent.pods;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.Gate;
import io.cglet.agent.policy.admission.Preemption;
import io.cglet.agent.policy.admission.Quotas;
import io.cglet.agent.policy.admission.Room;
import io.cglet.agent.policy.admission.Tenant;
import io.cglet.agent.policy.admission.Verdict;
import io.cglet.agent.policy.lifecycle.Ending;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.agent.policy.lifecycle.Wish;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Lets waiting pods onto the node, the most important first, and makes room for them where their priority allows. */
final class Admitter {
    private final Surroundings world;
    private final PodTable table;
    private final Assessor assessor;
    private final Edits edits;
    private final Pinning pinning;
    private final Disruptions disruptions;

    Admitter(Surroundings world, PodTable table, Intake intake, Disruptions disruptions) {
        this.world = world;
        this.table = table;
        this.assessor = new Assessor(world, table);
        this.edits = new Edits(world, table, assessor, intake, new Recreation(world, table));
        this.pinning = new Pinning(world, table);
        this.disruptions = disruptions;
    }

    /** The edits of running pods go first, then new pods by priority and arrival. */
    void admit(Moment now) {
        edits.rerunEditedAtTheirEnd(now);
        List<PodEntry> unsettled = table.unsettled();
        unsettled.forEach(table::recount);
        pinning.revise();
        List<PodEntry> waiting = unsettled.stream()
                .filter(Admitter::awaitsDecision)
                .sorted(Comparator.comparingInt((PodEntry entry) ->
                                entry.state.wish().desired().pod().spec().priority())
                        .reversed())
                .toList();
        waiting.stream().filter(entry -> entry.counted).forEach(guarded(entry -> edits.consider(entry, now)));
        List<PodEntry> newcomers =
                waiting.stream().filter(entry -> !entry.counted).toList();
        if (!newcomers.isEmpty()) {
            Round round = new Round();
            newcomers.forEach(guarded(entry -> round.consider(entry, now)));
            // One that returned as its last version gets the edits since then before it starts.
            newcomers.stream()
                    .filter(entry -> entry.counted && awaitsDecision(entry))
                    .forEach(guarded(entry -> edits.consider(entry, now)));
        }
        pinning.share(unsettled);
    }

    private Consumer<PodEntry> guarded(Consumer<PodEntry> decision) {
        return entry -> table.attemptOrResync(entry.subject(), () -> decision.accept(entry));
    }

    private static boolean awaitsDecision(PodEntry entry) {
        return !entry.hasItsWish() && !Progress.isWindingDown(entry.state);
    }

    /** A refusal can pass by itself, as when the disk that {@code cglet/io} names is mounted late. */
    void reconsiderRefusals() {
        for (PodEntry entry : table.all()) {
            if (entry.assessment.filter(it -> !it.plan().refusals().isEmpty()).isPresent()) {
                entry.assessment = Optional.empty();
                table.roomChanged = true;
            }
            if (entry.counted && !entry.plan.refusals().isEmpty()) {
                entry.plan = table.policy.planner().planPod(entry.state.pod());
                table.wake(entry);
            }
        }
    }

    /** One walk down the queue. */
    private final class Round {
        private final Gate gate = table.gate();
        private final Room room = table.holdings.room();
        private final Quotas quotas = table.holdings.quotas();
        private final int lowestPriority = table.holdings.lowestPriority();
        /** Pods for which others are leaving. Their room is kept from those behind them. */
        private final List<Tenant> nominees = new ArrayList<>();

        private final Set<PodEntry> roomIsComing = new HashSet<>();

        void consider(PodEntry entry, Moment now) {
            preferEditIfLastRunWouldWait(entry);
            Optional<Pod> lastRun = entry.state.wish().lastRun();
            Assessor.Assessment wish = lastRun.map(assessor::of).orElseGet(() -> assessor.ofWish(entry));
            entry.plan = wish.plan();
            Tenant tenant = entry.tenant();
            Optional<Obstacle> obstacle = wish.refusal()
                    .map(refusal -> new Obstacle("CannotEnforce", refusal))
                    .or(() -> (lastRun.isPresent() ? gate.obstacleToReturn(tenant) : gate.obstacle(tenant))
                            .or(() -> quotas.refusal(tenant, Optional.empty()).map(Verdict.Refused::obstacle))
                            .map(it -> new Obstacle(it.reason(), "Pod waits: " + it.message())))
                    .or(() -> seat(entry, tenant, now));
            // The cluster would rather place another pod elsewhere than have this one wait.
            if (obstacle.isPresent() && entry.state.isOfCluster() && !roomIsComing.contains(entry)) {
                String message = obstacle.get().message().replaceFirst("^Pod waits[a-z ]*: ", "");
                obstacle = Optional.of(new Obstacle(obstacle.get().reason(), "Pod was rejected: " + message));
                entry.state = entry.state
                        .withWish(entry.state.wish().blockedBy(Optional.empty()))
                        .ended(Ending.Cause.REJECTED, now, Duration.ZERO);
            }
            assessor.block(entry, obstacle, obstacle.map(Obstacle::reason).orElse(""));
        }

        /** An edit that was made while the pod was stopped may be just what lets it return. */
        private void preferEditIfLastRunWouldWait(PodEntry entry) {
            Wish wish = entry.state.wish();
            Pod edited = wish.desired().pod();
            Optional<Pod> lastRun = wish.lastRun()
                    .filter(it -> !it.equals(edited) && world.runtimes().areSameFor(it, edited));
            if (lastRun.isEmpty() || judge(entry, assessor.of(lastRun.get())) instanceof Verdict.Fits) {
                return;
            }
            Assessor.Assessment next = assessor.ofWish(entry);
            if (next.refusal().isEmpty()
                    && gate.violation(edited).isEmpty()
                    && judge(entry, next)
                            .refusal()
                            .filter(Verdict.Refused::neverFits)
                            .isEmpty()) {
                entry.state = entry.state.withWish(wish.withLastRun(Optional.of(edited)));
                table.wake(entry);
            }
        }

        private Verdict judge(PodEntry entry, Assessor.Assessment version) {
            Tenant tenant = new Tenant(
                    version.pod(), version.plan(), entry.state.wish().desired().owner(), Map.of());
            return quotas.refusal(tenant, Optional.empty())
                    .map(Verdict.class::cast)
                    .orElseGet(() -> room.judge(tenant));
        }

        private Optional<Obstacle> seat(PodEntry entry, Tenant tenant, Moment now) {
            Verdict verdict = room.judge(tenant);
            if (verdict instanceof Verdict.Fits fits) {
                count(fits.tenant());
                table.allocate(entry, fits.tenant(), now);
            }
            return verdict.refusal().map(refused -> {
                // Among a cluster's pods it is the scheduler that preempts, as with a kubelet.
                boolean mayPreempt =
                        !entry.state.isOfCluster() || tenant.pod().spec().isCritical();
                boolean nominated = mayPreempt
                        && !refused.neverFits()
                        && tenant.priority() > lowestPriority
                        && makeRoom(tenant, now);
                if (nominated
                        || (!refused.neverFits()
                                && table.unsettled().stream()
                                        .anyMatch(other -> other.counted && Progress.isWindingDown(other.state)))) {
                    roomIsComing.add(entry);
                }
                return new Obstacle(
                        refused.obstacle().reason(),
                        (nominated ? "Pod waits for others to stop: " : "Pod waits for room: ")
                                + refused.obstacle().message());
            });
        }

        private boolean makeRoom(Tenant tenant, Moment now) {
            List<Tenant> staying = new ArrayList<>(table.tenants(entry -> !Progress.isWindingDown(entry.state)));
            staying.addAll(nominees);
            Optional<Preemption> preemption = Preemption.find(table.emptyRoom(), staying, tenant);
            preemption.ifPresent(found -> {
                found.victims().forEach(victim -> disruptions.preempt(victim, tenant, now));
                nominees.add(found.nominee());
                count(found.nominee());
            });
            return preemption.isPresent();
        }

        private void count(Tenant tenant) {
            room.count(tenant);
            quotas.count(tenant);
        }
    }
}
