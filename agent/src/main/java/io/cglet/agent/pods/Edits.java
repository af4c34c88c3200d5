package io.cglet.agent.pods;

import io.cglet.agent.base.Obstacle;
import io.cglet.agent.policy.admission.Quotas;
import io.cglet.agent.policy.admission.Room;
import io.cglet.agent.policy.admission.Tenant;
import io.cglet.agent.policy.admission.Verdict;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Progress;
import io.cglet.cgroupfs.time.Moment;
import java.util.Map;
import java.util.Optional;

/** Decides how much of an edit or a resize a running pod gets now. */
record Edits(Surroundings world, PodTable table, Assessor assessor, Intake intake, Recreation recreation) {
    /** If the last container exited between an edit and this look at it, it is an edit of a finished pod. */
    void rerunEditedAtTheirEnd(Moment now) {
        for (PodEntry entry : table.unsettled()) {
            PodState pod = entry.state;
            if (pod.ending().isEmpty()
                    && !pod.isOfCluster()
                    && pod.wish().obstacle().isEmpty()
                    && !pod.wish().desired().pod().equals(pod.pod())
                    && Progress.isWindingDown(pod)
                    && !PodChanges.sameSpec(pod.wish().desired().pod(), pod.pod())) {
                intake.remove(entry, now);
            }
        }
    }

    void consider(PodEntry entry, Moment now) {
        Assessor.Assessment wish = assessor.ofWish(entry);
        Optional<String> refusal = wish.refusal()
                .filter(any -> !wish.pod().equals(entry.state.pod()))
                .or(() -> table.gate()
                        .violation(wish.pod())
                        .filter(any -> !PodChanges.sameSpec(wish.pod(), entry.state.pod())));
        if (refusal.isPresent()) {
            Obstacle obstacle = new Obstacle("Infeasible", "The edit is not applied: " + refusal.get());
            assessor.block(entry, Optional.of(obstacle), "InvalidManifest");
            return;
        }
        Verdict verdict = judge(entry, wish);
        if (verdict instanceof Verdict.Fits fits) {
            if (!world.runtimes().areSameFor(entry.state.pod(), wish.pod())) {
                world.events().normal(entry.subject(), "Killing", "Its runtime changes, so a new pod replaces it");
                intake.remove(entry, now);
                return;
            }
            if (recreation.stopFor(entry, wish.pod(), now)) {
                assessor.block(entry, Optional.empty(), "");
                return;
            }
            apply(entry, fits.tenant(), now);
        } else {
            Assessor.Assessment rest = assessor.of(PodChanges.withResourcesOf(entry.state.pod(), wish.pod()));
            if (rest.refusal().isEmpty()
                    && world.runtimes().areSameFor(entry.state.pod(), rest.pod())
                    && recreation.cause(entry, rest.pod()).isEmpty()
                    && judge(entry, rest) instanceof Verdict.Fits fits) {
                apply(entry, fits.tenant(), now);
            }
        }
        Optional<Obstacle> pending = verdict.refusal()
                .map(it -> it.neverFits()
                        ? new Obstacle(
                                "Infeasible",
                                "The resize cannot be made: " + it.obstacle().message())
                        : new Obstacle(
                                "Deferred",
                                "The resize waits for room: " + it.obstacle().message()));
        assessor.block(entry, pending, "Resize" + pending.map(Obstacle::reason).orElse(""));
    }

    private Verdict judge(PodEntry entry, Assessor.Assessment next) {
        Tenant before = entry.tenant();
        Tenant after = new Tenant(next.pod(), next.plan(), before.owner(), Map.of());
        Quotas quotas = table.holdings.quotas();
        quotas.release(before);
        Room room = table.holdings.room();
        room.release(before);
        // Exclusive CPUs are given anew with another QoS class.
        Tenant held = before.plan().qosClass() == after.plan().qosClass()
                ? before
                : new Tenant(before.pod(), before.plan(), before.owner(), Map.of());
        return quotas.refusal(after, Optional.of(before))
                .map(Verdict.class::cast)
                .orElseGet(() -> room.judgeEdit(held, after));
    }

    private void apply(PodEntry entry, Tenant next, Moment now) {
        if (next.pod().equals(entry.state.pod())) {
            return;
        }
        for (String name : PodChanges.needingRestart(entry.state.pod(), next.pod())) {
            if (entry.state.isInitialized() && Progress.isPlainInit(next.pod().spec(), name)) {
                String message = " changed; it never runs beside the app, so it waits for 'cglet restart pod'";
                world.events().normal(entry.subject(), "InitDeferred", "Init container " + name + message);
            }
        }
        table.allocate(entry, next, now);
    }
}
