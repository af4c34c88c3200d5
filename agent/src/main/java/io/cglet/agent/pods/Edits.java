package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.Decision;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/** Decides how much of an edit or a resize a running pod gets now. */
record Edits(Dependencies deps, PodStore store, Assessor assessor, SourceUpdates sources, Recreation recreation) {
    /** If the last container exited between an edit and admission, it is an edit of a finished pod. */
    void rerunEditedAtTheirEnd(Moment now) {
        for (PodEntry entry : store.unsettled()) {
            PodState pod = entry.state();
            if (pod.termination().isEmpty()
                    && pod.source().runsPodsAgain()
                    && pod.desired().latest().owner().isEmpty()
                    && pod.desired().statusReason().isEmpty()
                    && !pod.desiredPod().equals(pod.pod())
                    && PodPhases.isWindingDown(pod)
                    && !pod.desiredPod().hasSpecOf(pod.pod())) {
                sources.remove(entry, now);
            }
        }
    }

    void consider(PodEntry entry, Moment now) {
        Pod next = entry.state().desiredPod();
        Decision decision = decide(entry, next);
        if (decision instanceof Decision.Refused refused) {
            refuse(entry, refused, now);
        } else if (!deps.runtimes().areSameFor(entry.pod(), next)) {
            entry.normal("Killing", "Its runtime changes, so a new pod replaces it");
            sources.remove(entry, now);
        } else {
            if (!recreation.stopFor(entry, next, now)) {
                apply(entry, decision, now);
            }
            store.setBlocked(entry, Optional.empty());
        }
    }

    private void refuse(PodEntry entry, Decision.Refused refused, Moment now) {
        String why = refused.why().message();
        if (refused.check() == Decision.Check.SUPPORT || refused.check() == Decision.Check.RULES) {
            StatusReason shown = new StatusReason("Infeasible", "The edit is not applied: " + why);
            assessor.refuse(entry, refused, shown, "InvalidManifest");
            return;
        }
        // The rest of the edit need not wait for the resize.
        Pod rest = PodChanges.withResourcesOf(entry.pod(), entry.state().desiredPod());
        if (!rest.equals(entry.pod())
                && deps.runtimes().areSameFor(entry.pod(), rest)
                && recreation.cause(entry, rest).isEmpty()) {
            apply(entry, decide(entry, rest), now);
        }
        StatusReason shown = refused.permanent()
                ? new StatusReason("Infeasible", "The resize cannot be made: " + why)
                : new StatusReason("Deferred", "The resize waits for resources: " + why);
        assessor.refuse(entry, refused, shown, "Resize" + shown.reason());
    }

    private Decision decide(PodEntry entry, Pod version) {
        Admission.Edit edit = new Admission.Edit(entry.podInfo());
        return assessor.decide(entry, version, edit, store.totals().node());
    }

    private void apply(PodEntry entry, Decision decision, Moment now) {
        if (!(decision instanceof Decision.Admitted admitted)
                || admitted.pod().pod().equals(entry.pod())) {
            return;
        }
        PodInfo next = admitted.pod();
        for (String name : PodChanges.needingRestart(entry.pod(), next.pod())) {
            if (entry.state().isInitialized()
                    && PodPhases.isPlainInit(next.pod().spec(), name)) {
                String message = " changed; it never runs beside the app, so it waits for 'cglet restart pod'";
                entry.normal("InitDeferred", "Init container " + name + message);
            }
        }
        assessor.admit(entry, next, now);
    }
}
