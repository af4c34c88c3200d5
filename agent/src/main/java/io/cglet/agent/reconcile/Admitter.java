package io.cglet.agent.reconcile;

import io.cglet.agent.lifecycle.PodState;

import io.cglet.agent.api.Pod;
import io.cglet.agent.lifecycle.Obstacle;
import io.cglet.agent.lifecycle.PodChanges;
import io.cglet.agent.lifecycle.Progress;
import io.cglet.agent.lifecycle.Wish;
import io.cglet.agent.resources.Admission;
import io.cglet.agent.resources.Amounts;
import io.cglet.agent.resources.PodPlan;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Decides which version of each pod is in force: a new pod's admission, and a running pod's edit or resize. */
final class Admitter {
    private static final String CANNOT_ENFORCE = "CannotEnforce";

    /** A version of a pod, with its numbers and what about it cannot be enforced. */
    record Assessment(Pod pod, PodPlan plan, List<String> refusals) {}

    private final Surroundings world;
    private final PodTable table;
    private final Intake intake;

    Admitter(Surroundings world, PodTable table, Intake intake) {
        this.world = world;
        this.table = table;
        this.intake = intake;
    }

    /** Running pods go first, then new ones by priority and arrival. */
    void admit(Moment now) {
        table.all().stream().filter(Admitter::endedBeforeItsEdit).forEach(entry -> intake.remove(entry, now));
        table.all().forEach(entry -> entry.counted = entry.holdsRoom());
        List<PodEntry> waiting = table.all().stream()
                .filter(Admitter::awaitsDecision)
                .sorted(Comparator.comparingInt(
                        entry -> -entry.state.wish().desired().pod().spec().priority()))
                .toList();
        waiting.stream().filter(entry -> entry.counted).forEach(entry -> considerEdit(entry, now));
        Admission room = roomBeside(entry -> true);
        for (PodEntry entry : waiting) {
            if (!entry.counted) {
                considerNew(entry, room, now);
            }
        }
    }

    /** The last container exited between an edit and this look at it, so it is an edit of a finished pod. */
    private static boolean endedBeforeItsEdit(PodEntry entry) {
        PodState pod = entry.state;
        return pod.ending().isEmpty()
                && pod.wish().obstacle().isEmpty()
                && Progress.isWindingDown(pod)
                && !PodChanges.sameSpec(pod.wish().desired().pod(), pod.pod());
    }

    private static boolean awaitsDecision(PodEntry entry) {
        Wish wish = entry.state.wish();
        boolean differs = entry.state.allocation().isEmpty()
                || wish.obstacle().isPresent()
                || !wish.desired().pod().equals(entry.state.pod());
        return differs && !Progress.isWindingDown(entry.state);
    }

    private Admission roomBeside(Predicate<PodEntry> others) {
        Admission room = new Admission(table.policy.config(), table.policy.capacity());
        table.all().stream().filter(entry -> entry.counted).filter(others).forEach(entry -> room.count(entry.plan));
        return room;
    }

    private Assessment assess(Pod pod) {
        PodPlan plan = table.policy.planner().planPod(pod);
        List<String> refusals = new ArrayList<>(world.runtime().support(pod).refusals());
        plan.refusals().forEach(refusal -> refusals.add(refusal.toString()));
        return new Assessment(pod, plan, refusals);
    }

    private Assessment assessWish(PodEntry entry) {
        Assessment assessment = entry.assessment.orElseGet(
                () -> assess(entry.state.wish().desired().pod()));
        entry.assessment = Optional.of(assessment);
        return assessment;
    }

    private void considerNew(PodEntry entry, Admission room, Moment now) {
        Assessment wish = assessWish(entry);
        Optional<Obstacle> obstacle = wish.refusals().isEmpty()
                ? room.admit(wish.plan()).map(it -> new Obstacle(it.reason(), "Pod waits for room: " + it.message()))
                : Optional.of(new Obstacle(CANNOT_ENFORCE, String.join("; ", wish.refusals())));
        entry.plan = wish.plan();
        if (obstacle.isEmpty()) {
            allocate(entry, wish, now);
        }
        block(entry, obstacle, obstacle.map(Obstacle::reason).orElse(""));
    }

    private void considerEdit(PodEntry entry, Moment now) {
        Assessment wish = assessWish(entry);
        if (!wish.refusals().isEmpty() && !wish.pod().equals(entry.state.pod())) {
            String message = "The edit is not applied: " + String.join("; ", wish.refusals());
            block(entry, Optional.of(new Obstacle("Infeasible", message)), "InvalidManifest");
            return;
        }
        Optional<Admission.Rejection> rejection = fit(entry, wish);
        if (rejection.isEmpty() && wish.plan().qosClass() != entry.plan.qosClass()) {
            String change = "Its QoS class changes from " + entry.plan.qosClass() + " to "
                    + wish.plan().qosClass();
            world.events().normal(entry.subject(), "Killing", change + ", so a new pod replaces it");
            intake.remove(entry, now);
            return;
        }
        if (rejection.isEmpty()) {
            allocate(entry, wish, now);
        } else {
            Assessment rest = assess(PodChanges.withResourcesOf(entry.state.pod(), wish.pod()));
            if (rest.refusals().isEmpty()
                    && rest.plan().qosClass() == entry.plan.qosClass()
                    && fit(entry, rest).isEmpty()) {
                allocate(entry, rest, now);
            }
        }
        Optional<Obstacle> pending = rejection.map(it ->
                new Obstacle(it.neverFits() ? "Infeasible" : "Deferred", "The resize waits for room: " + it.message()));
        block(entry, pending, "Resize" + pending.map(Obstacle::reason).orElse(""));
    }

    /** Asking for no more always fits, even on a node that a new configuration has left overcommitted. */
    private Optional<Admission.Rejection> fit(PodEntry entry, Assessment next) {
        Amounts held = entry.plan.requests();
        Amounts asked = next.plan().requests();
        boolean grows = asked.cpuMillis() > held.cpuMillis() || asked.memoryBytes() > held.memoryBytes();
        return grows ? roomBeside(other -> !other.equals(entry)).admit(next.plan()) : Optional.empty();
    }

    private void allocate(PodEntry entry, Assessment next, Moment now) {
        if (entry.state.allocation().isPresent()) {
            if (next.pod().equals(entry.state.pod())) {
                return;
            }
            warnOfInitContainers(entry, next.pod());
        }
        entry.state = PodChanges.allocate(entry.state, next.pod(), now);
        entry.plan = next.plan();
        entry.counted = true;
        table.wake(entry);
    }

    private void warnOfInitContainers(PodEntry entry, Pod next) {
        for (String name : PodChanges.needingRestart(entry.state.pod(), next)) {
            if (entry.state.isInitialized() && Progress.isPlainInit(next.spec(), name)) {
                world.events()
                        .normal(
                                entry.subject(),
                                "InitDeferred",
                                "Init container " + name
                                        + " changed; it never runs beside the app, so it waits for 'cglet restart pod'");
            }
        }
    }

    /** A message whose figures merely move is no news. */
    private void block(PodEntry entry, Optional<Obstacle> obstacle, String eventReason) {
        Wish wish = entry.state.wish();
        if (obstacle.equals(wish.obstacle())) {
            return;
        }
        boolean sameCause =
                obstacle.map(Obstacle::reason).equals(wish.obstacle().map(Obstacle::reason));
        if (obstacle.isPresent() && (!sameCause || !assessWish(entry).refusals().isEmpty())) {
            world.events().warning(entry.subject(), eventReason, obstacle.get().message());
        }
        entry.state = entry.state.withWish(wish.blockedBy(obstacle));
        table.wake(entry);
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
}
