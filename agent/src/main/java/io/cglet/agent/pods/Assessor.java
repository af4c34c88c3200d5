package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.Decision;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.lifecycle.Allocation;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.report.measure.Measure;
import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts versions of a pod to {@link Admission}, and notes in its state why it is not admitted as specified. */
record Assessor(Dependencies deps, PodStore store) {
    private static final Logger LOG = LoggerFactory.getLogger(Assessor.class);

    Admission.Candidate candidate(PodEntry entry, Pod version) {
        if (entry.candidate.filter(known -> known.pod().pod().equals(version)).isEmpty()) {
            entry.candidate = Optional.of(candidate(
                    version,
                    entry.desired().latest().owner(),
                    entry.state().allocation().map(Allocation::pod)));
        }
        return entry.candidate.orElseThrow();
    }

    private Admission.Candidate candidate(Pod pod, Optional<Workload.Owner> owner, Optional<Pod> running) {
        List<String> refusals = new ArrayList<>(unsupported(pod));
        refusals.addAll(new UnknownFields(store).refusals(pod, running));
        return new Admission.Candidate(
                new PodInfo(pod, store.policy().planner().planPod(pod), owner, Assignment.NONE), refusals);
    }

    /** Why the node would refuse a template even if it ran nothing else. */
    Optional<String> permanentRefusal(Pod template) {
        return Admission.decide(
                        candidate(template, Optional.empty(), Optional.empty()),
                        new Admission.Returning(),
                        store.admitHandlers(),
                        store.emptyNode())
                .refusal()
                .filter(Decision.Refused::permanent)
                .map(refused -> refused.why().message());
    }

    private List<String> unsupported(Pod pod) {
        if (deps.runtimes().isHostPod(pod)
                && SourceKind.of(pod) == SourceKind.API_SERVER
                && !store.config().cluster().allowsHostPods()) {
            return List.of(
                    "spec.runtimeClassName: a host pod is root on the node, so a cluster gets one only with cglet.allowHostPods: true");
        }
        return deps.runtimes().of(pod).support(pod).refusals();
    }

    Decision decide(PodEntry entry, Pod version, Admission.Standing standing, NodeInfo node) {
        Decision decision = Admission.decide(candidate(entry, version), standing, store.admitHandlers(), node);
        Optional<String> refusal =
                decision.refusal().map(it -> it.check() + " " + it.why().reason());
        LOG.debug("Admission of {}: {}", entry.subject(), refusal.orElse("admitted"));
        return decision;
    }

    void admit(PodEntry entry, PodInfo admitted, Moment now) {
        store.update(
                entry, state -> PodChanges.allocate(state, admitted.pod(), now).withAssignment(admitted.assignment()));
    }

    /** The message of a refusal that may pass has figures, whose change is no news. */
    void refuse(PodEntry entry, Decision.Refused refused, StatusReason shown, String eventReason) {
        Optional<StatusReason> before = entry.desired().statusReason();
        boolean isNews = refused.check() == Decision.Check.SUPPORT
                ? !before.equals(Optional.of(shown))
                : !before.map(StatusReason::reason).equals(Optional.of(shown.reason()));
        if (isNews) {
            entry.warning(eventReason, shown.message());
            if (refused.why().reason().equals(PinningException.TOPOLOGY)) {
                deps.measurements().count(Measure.TOPOLOGY_ERRORS);
            }
        }
        store.setBlocked(entry, Optional.of(shown));
    }
}
