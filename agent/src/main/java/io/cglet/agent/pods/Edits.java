package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.admission.Quotas;
import io.cglet.agent.policy.admission.Verdict;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.Map;
import java.util.Optional;

/** Decides how much of an edit or a resize a running pod gets now. */
record Edits(Dependencies deps, PodStore store, Assessor assessor, SourceUpdates intake, Recreation recreation) {
    /** If the last container exited between an edit and this look at it, it is an edit of a finished pod. */
    void rerunEditedAtTheirEnd(Moment now) {
        for (PodEntry entry : store.unsettled()) {
            PodState pod = entry.state();
            if (pod.termination().isEmpty()
                    && !pod.isOfCluster()
                    && pod.desired().statusReason().isEmpty()
                    && !pod.desired().latest().pod().equals(pod.pod())
                    && PodPhases.isWindingDown(pod)
                    && !pod.desired().latest().pod().hasSpecOf(pod.pod())) {
                intake.remove(entry, now);
            }
        }
    }

    void consider(PodEntry entry, Moment now) {
        Assessor.Assessment desired = assessor.ofDesired(entry);
        Optional<String> refusal = desired.refusal()
                .filter(any -> !desired.pod().equals(entry.state().pod()))
                .or(() -> store.admitHandlers()
                        .violation(desired.pod())
                        .filter(any -> !desired.pod().hasSpecOf(entry.state().pod())));
        if (refusal.isPresent()) {
            StatusReason statusReason = new StatusReason("Infeasible", "The edit is not applied: " + refusal.get());
            assessor.block(entry, Optional.of(statusReason), "InvalidManifest");
            return;
        }
        Verdict verdict = judge(entry, desired);
        if (verdict instanceof Verdict.Fits fits) {
            if (!deps.runtimes().areSameFor(entry.state().pod(), desired.pod())) {
                deps.events().normal(entry.subject(), "Killing", "Its runtime changes, so a new pod replaces it");
                intake.remove(entry, now);
                return;
            }
            if (recreation.stopFor(entry, desired.pod(), now)) {
                assessor.block(entry, Optional.empty(), "");
                return;
            }
            apply(entry, fits.podInfo(), now);
        } else {
            Assessor.Assessment rest =
                    assessor.of(PodChanges.withResourcesOf(entry.state().pod(), desired.pod()));
            if (rest.refusal().isEmpty()
                    && deps.runtimes().areSameFor(entry.state().pod(), rest.pod())
                    && recreation.cause(entry, rest.pod()).isEmpty()
                    && judge(entry, rest) instanceof Verdict.Fits fits) {
                apply(entry, fits.podInfo(), now);
            }
        }
        Optional<StatusReason> pending = verdict.refusal()
                .map(it -> it.neverFits()
                        ? new StatusReason(
                                "Infeasible",
                                "The resize cannot be made: "
                                        + it.statusReason().message())
                        : new StatusReason(
                                "Deferred",
                                "The resize waits for room: "
                                        + it.statusReason().message()));
        assessor.block(
                entry, pending, "Resize" + pending.map(StatusReason::reason).orElse(""));
    }

    private Verdict judge(PodEntry entry, Assessor.Assessment next) {
        PodInfo before = entry.podInfo();
        PodInfo after = new PodInfo(next.pod(), next.plan(), before.owner(), Map.of());
        Quotas quotas = store.totals().quotas();
        quotas.release(before);
        NodeInfo node = store.totals().node();
        node.release(before);
        // Exclusive CPUs are given anew with another QoS class.
        PodInfo held = before.plan().qosClass() == after.plan().qosClass()
                ? before
                : new PodInfo(before.pod(), before.plan(), before.owner(), Map.of());
        return quotas.refusal(after, Optional.of(before))
                .map(Verdict.class::cast)
                .orElseGet(() -> node.judgeEdit(held, after));
    }

    private void apply(PodEntry entry, PodInfo next, Moment now) {
        if (next.pod().equals(entry.state().pod())) {
            return;
        }
        for (String name : PodChanges.needingRestart(entry.state().pod(), next.pod())) {
            if (entry.state().isInitialized()
                    && PodPhases.isPlainInit(next.pod().spec(), name)) {
                String message = " changed; it never runs beside the app, so it waits for 'cglet restart pod'";
                deps.events().normal(entry.subject(), "InitDeferred", "Init container " + name + message);
            }
        }
        Admitter.allocate(store, entry, next, now);
    }
}
